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
        let home = logging_home()?;
        tracing::error_span!("keeper").in_scope(|| crate::keeper::run(home, self.listen))
    }
}

pub fn run_server() -> Result<(), Failure> {
    crate::server::run(&logging_home()?)
}

fn logging_home() -> Result<Home, Failure> {
    Home::find().inspect(crate::log::start)
}
