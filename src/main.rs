fn main() -> std::process::ExitCode {
    mbtgen::main()
}
