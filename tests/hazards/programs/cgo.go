// Allocates from C on many goroutines.
package main

/*
#include <stdlib.h>
__attribute__((noinline)) static void from_go(int keep) {
  void* volatile block = malloc(55);
  if (!keep) free(block);
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"sync"
)

func main() {
	var group sync.WaitGroup
	for i := 0; i < 20; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			C.from_go(1)
			for j := 1; j < 500; j++ {
				C.from_go(0)
				runtime.Gosched()
			}
		}()
	}
	group.Wait()
	fmt.Println("done")
}
