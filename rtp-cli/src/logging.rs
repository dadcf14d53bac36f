//! Sends the libraries' log to standard error, if `-v` or `RTP_LOG` asks for it.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::failure::Failure;

/// `RTP_LOG` holds a level, or pairs such as `rtp_engine=debug,rtp_process=trace`. It wins over `-v`.
pub fn start(verbosity: u8) -> Result<(), Failure> {
    let targets = match (std::env::var("RTP_LOG").ok().filter(|filter| !filter.is_empty()), verbosity) {
        (Some(filter), _) => filter.parse().map_err(|error| Failure::input(format!("RTP_LOG: {error}")))?,
        (None, 0) => return Ok(()),
        (None, 1) => Targets::new().with_target("rtp", LevelFilter::DEBUG),
        (None, _) => Targets::new().with_target("rtp", LevelFilter::TRACE),
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_timer(tracing_subscriber::fmt::time::uptime());
    tracing_subscriber::registry().with(lines).with(targets).init();
    Ok(())
}
