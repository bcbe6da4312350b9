// Loops that are written in Rust's library.
#[inline(never)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(x, y)| x * y).sum()
}

#[inline(never)]
fn each(a: &mut [f64]) {
    a.iter_mut().for_each(|x| {
        *x = x.sqrt();
        *x += 2.0;
    });
}

fn main() {
    let mut a = vec![1.0; std::env::args().count() * 1000];
    each(&mut a);
    println!("{}", dot(&a, &a));
}
