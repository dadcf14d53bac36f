//! `rtp train`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueHint;
use clap::builder::RangedU64ValueParser;
use rtp::Device;

use crate::eval::subjects::SubjectArgs;
use crate::models::device_parser;
use crate::{Failure, Project};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    subjects: SubjectArgs,
    /// The folder to write the model to. The same command goes on there after a kill
    #[arg(long, short, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: PathBuf,
    /// The encoder to start from: a preset, a hub's OWNER/NAME[@REVISION], or a folder
    #[arg(long, value_name = "NAME|DIR", default_value = "minilm")]
    model: String,
    /// Train its top N layers, which is slow without a GPU; with 0, make a static model of its tokens
    #[arg(long, value_name = "N", default_value_t = 0)]
    layers: usize,
    /// How often each example is seen
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = RangedU64ValueParser::<usize>::new().range(..=1000))]
    epochs: usize,
    /// Seeds the order of the examples
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Train on the newest fifth of the commits too, and so report no gain
    #[arg(long)]
    no_hold_out: bool,
    /// Where it computes [default: auto]
    #[arg(long, value_parser = device_parser())]
    device: Option<Device>,
}

#[cfg(not(feature = "embed"))]
pub fn run(_: Args, _: &Project) -> Result<ExitCode, Failure> {
    Err(Failure::input("`rtp train` is not in this build; it needs the cargo feature `embed`"))
}

#[cfg(feature = "embed")]
pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    use rtp::training::{self, OccupiedFolder, Plan};

    use crate::eval::subjects::listener;
    use crate::{interrupt, output, progress};

    let settings = project.settings()?;
    let device = args.device.unwrap_or(settings.device());
    let options = settings.scorer_options(project.root()).with_device(device);
    let subjects = args.subjects.read(project)?;
    let all = if args.subjects.is_cold() { subjects.cold().to_vec() } else { subjects.each_with_any_states() };
    let [taught, held_out] = if args.no_hold_out { [all, Vec::new()] } else { training::hold_out_newest(&all) };
    let examples = training::examples(&taught, &options, &listener("finding examples"))?;
    if examples.is_empty() {
        return Err(Failure::input(
            "no fault can be learnt from: one needs at most four chunks of code, a test that failed and one that passed",
        ));
    }

    let plan = Plan { model: args.model, layers: args.layers, epochs: args.epochs, seed: args.seed };
    let cancel = interrupt::on_signal();
    match training::train(&plan, &examples, &args.output, device, &cancel, &progress::listener()) {
        Err(rtp::Error::Cancelled) => {
            output::note("training was stopped; the same command goes on from here");
            return Ok(ExitCode::from(interrupt::EXIT_CODE));
        }
        Err(rtp::Error::Other(cause)) if cause.is::<OccupiedFolder>() => return Err(Failure::input(cause)),
        other => other?,
    }
    // Nothing is left to save, so the next Ctrl-C ends rtp at once.
    cancel.cancel();
    // A preset's name would win over that of a folder.
    let folder = std::path::absolute(&args.output).map_err(Failure::input)?.display().to_string();
    output::note(format!("the model is in {}; name that folder with `--model`", args.output.display()));

    if !held_out.is_empty() {
        let [alone, blended] = training::gain(&held_out, &options, [&plan.model, &folder], &listener("ranking"))?;
        let (alone, blended) = (alone.to_pooled_text(), blended.to_pooled_text());
        output::print(&format!(
            "Alone, on commits that were held out\n{alone}\nIn cold `auto`, on the same\n{blended}"
        ))?;
    } else if !args.no_hold_out {
        output::warn("no clone has five commits with faults, so none was held out and the gain is unknown");
    }
    Ok(ExitCode::SUCCESS)
}
