// With `--cfg jemalloc` it calls jemalloc as the tikv-jemallocator crate does.
use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::Mutex;

#[cfg(jemalloc)]
mod jemalloc {
    use std::alloc::{GlobalAlloc, Layout};

    extern "C" {
        #[cfg_attr(prefixed, link_name = "_rjem_malloc")]
        fn malloc(size: usize) -> *mut u8;
        #[cfg_attr(prefixed, link_name = "_rjem_mallocx")]
        fn mallocx(size: usize, flags: i32) -> *mut u8;
        #[cfg_attr(prefixed, link_name = "_rjem_rallocx")]
        fn rallocx(block: *mut u8, size: usize, flags: i32) -> *mut u8;
        #[cfg_attr(prefixed, link_name = "_rjem_sdallocx")]
        fn sdallocx(block: *mut u8, size: usize, flags: i32);
    }

    fn flags(layout: Layout) -> i32 {
        if layout.align() <= 16 && layout.align() <= layout.size() { 0 } else { layout.align().trailing_zeros() as i32 }
    }

    struct Jemalloc;

    unsafe impl GlobalAlloc for Jemalloc {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            if flags(layout) == 0 { malloc(layout.size()) } else { mallocx(layout.size(), flags(layout)) }
        }
        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            sdallocx(block, layout.size(), flags(layout))
        }
        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            rallocx(block, size, flags(layout))
        }
    }

    #[global_allocator]
    static ALLOCATOR: Jemalloc = Jemalloc;
}

#[repr(align(256))]
struct Wide(#[allow(dead_code)] [u8; 512]);

static TABLE: Mutex<Option<BTreeMap<u32, String>>> = Mutex::new(None);

#[no_mangle]
#[inline(never)]
fn churns() {
    for round in 0..300u64 {
        let mut numbers = Vec::new();
        (0..round).for_each(|number| numbers.push(number));
        black_box(&numbers);
    }
}

#[no_mangle]
#[inline(never)]
fn keeps() {
    *TABLE.lock().unwrap() = Some((0..100).map(|key| (key, "x".repeat(key as usize + 1))).collect());
    black_box(&TABLE);
}

#[no_mangle]
#[inline(never)]
fn loses() {
    for _ in 0..20 {
        std::mem::forget(black_box(vec![1u8; 200]));
    }
}

#[no_mangle]
#[inline(never)]
fn aligns() {
    black_box(&black_box(Box::new(Wide([1; 512]))));
}

#[inline(never)]
fn scrub_stack() {
    black_box(&mut [0u8; 16384]);
}

#[no_mangle]
pub extern "C" fn run_plugin() {
    churns();
    keeps();
    loses();
    aligns();
    scrub_stack();
}

#[allow(dead_code)]
fn main() {
    run_plugin();
}
