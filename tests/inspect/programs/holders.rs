use std::collections::HashMap;
use std::sync::Mutex;

struct State {
    by_key: HashMap<u32, Vec<u8>>,
    log: Vec<String>,
}

static CACHE: Mutex<Option<HashMap<u32, Vec<u8>>>> = Mutex::new(None);
static STATE: Mutex<Option<State>> = Mutex::new(None);

fn pages(count: u32) -> HashMap<u32, Vec<u8>> {
    (0..count).map(|key| (key, vec![1; 10000])).collect()
}

fn main() {
    *CACHE.lock().unwrap() = Some(pages(300));
    *STATE.lock().unwrap() = Some(State { by_key: pages(200), log: vec!["x".repeat(10000); 100] });
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    let state = STATE.lock().unwrap();
    assert!(state.as_ref().map_or(0, |state| state.by_key.len() + state.log.len()) == 300);
    assert!(CACHE.lock().unwrap().is_some());
}
