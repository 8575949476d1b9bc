// A webhook's blocks are freed in bursts, which overflow the system allocator's small caches.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    oncegate::cli::run()
}
