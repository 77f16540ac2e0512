use crate::failure::Failure;
use crate::home::Home;

/// Run the server in the foreground
#[derive(clap::Args)]
pub struct Args {
    /// HOST:PORT [default: 127.0.0.1:7878, or a free port if that is taken]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        log_to_stderr();
        crate::keeper::run(Home::find()?, self.listen)
    }
}

pub fn run_server() -> Result<(), Failure> {
    log_to_stderr();
    crate::server::run(&Home::find()?)
}

fn log_to_stderr() {
    // stderr may be a terminal that has since been closed.
    let log = tracing_subscriber::fmt().with_writer(std::io::stderr).log_internal_errors(false);
    log.with_target(false).with_max_level(tracing::Level::WARN).init();
}
