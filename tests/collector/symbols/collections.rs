use std::collections::HashMap;

#[inline(never)]
fn fill(count: usize) -> HashMap<String, Vec<usize>> {
    (0..count).map(|number| (number.to_string(), vec![number; 3])).collect()
}

fn main() {
    println!("{}", fill(std::env::args().count() * 1000).len());
}
