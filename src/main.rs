/// The search makes and drops small values on all cores, which this allocator does much faster.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    mbtgen::main()
}
