//! `rtp refine`: makes generated tests readable.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::ValueHint;
use indicatif::ProgressBar;
use rtp::refine::{self, Chat, Options, Refinement, Refiner};
use rtp::trace::calls::Recording;
use rtp::{EndpointFlags, Settings};

use crate::mutate::suite::wrap_words;
use crate::time::duration as seconds;
use crate::{Failure, Project, output};

#[derive(clap::Args)]
pub struct Args {
    /// pytest or JUnit files; with --generate, the one new file [default: tests/test_MODULE.py]
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath, required_unless_present = "generate")]
    files: Vec<PathBuf>,
    /// Change the files, as the diff shows
    #[arg(long)]
    write: bool,
    /// Have Pynguin make tests of this module first
    #[arg(long, value_name = "MODULE")]
    generate: Option<String>,
    /// Who proposes the edits
    #[arg(long, value_enum, default_value = "rules")]
    mode: Mode,
    /// Also print figures: tests, branches and mutants kept, noise and numbered names left
    #[arg(long)]
    report: bool,
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    traces: TraceArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    guards: GuardArgs,
    /// Further arguments for Pynguin
    #[arg(last = true, value_name = "PYNGUIN_ARGS", requires = "generate")]
    pynguin: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recorded calls")]
struct TraceArgs {
    /// Use this recording [default: .rtp/calls.jsonl]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    traces: Option<PathBuf>,
    /// Use no recorded calls
    #[arg(long, conflicts_with = "traces")]
    no_traces: bool,
    /// For the report, count the strings that this other recording has too
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "report")]
    held_out: Option<PathBuf>,
    /// Which recorded call is a method's example [default: random for utgen, else fit]
    #[arg(long, value_enum)]
    pick: Option<Pick>,
    /// Seeds the examples, the model and Pynguin [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The model")]
struct ModelArgs {
    /// An OpenAI-compatible API, such as http://localhost:11434/v1; its key is read from RTP_API_KEY
    /// [default: RTP_ENDPOINT, else your own settings]
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    #[allow(rustdoc::bare_urls, reason = "it is the text of --help")]
    endpoint: Option<String>,
    /// Send the key over plain HTTP even to another machine
    #[arg(long)]
    allow_plain_http: bool,
    /// The model's name there
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Run this model in rtp itself, with no server: a preset, a hub's OWNER/NAME[@REVISION], or a folder
    #[arg(long, value_name = "NAME|DIR", conflicts_with_all = ["endpoint", "model", "model_timeout", "allow_plain_http"])]
    local_model: Option<String>,
    /// How long one request may take [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    model_timeout: Option<Duration>,
    /// How many levels of nested calls an example shows [default: 1]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// Print what would be sent, and send and run nothing
    #[arg(long, conflicts_with_all = ["write", "generate", "report", "format"])]
    show_prompts: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running the tests")]
struct GuardArgs {
    /// Refuse an edit after which a test no longer kills a mutant [default]
    #[arg(long, overrides_with = "no_keep_mutants")]
    keep_mutants: bool,
    /// Accept such an edit, which is faster but may weaken the tests
    #[arg(long, overrides_with = "keep_mutants")]
    no_keep_mutants: bool,
    /// An interpreter that has pytest
    #[arg(long, value_name = "PYTHON", value_hint = ValueHint::CommandName)]
    python: Option<String>,
    /// The classpath of JUnit files; without one they are not run
    #[arg(long, value_name = "PATHS")]
    classpath: Option<String>,
    /// Run the tests inside this sandbox command; utgen runs code that a model wrote
    #[arg(long, value_name = "CMD")]
    wrap: Option<String>,
    /// How long one test may take [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    test_timeout: Option<Duration>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    /// Recorded values and derived names, with no model
    Rules,
    /// A model proposes values, names and comments, each checked alone
    Llm,
    /// A model rewrites each test, as in the paper; this runs code that it wrote
    Utgen,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Pick {
    /// The call that is most like the test's
    Fit,
    /// A seeded choice
    Random,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Notes and a diff
    Text,
    /// Those and the figures, for programs
    Json,
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    let settings = project.settings()?;
    let options = options(&args, &settings)?;
    let mode = options.mode;
    let files = args.files.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>().map_err(Failure::input)?;
    let (recording, held_out) = (recording(&args.traces, project)?, load(args.traces.held_out.as_deref())?);
    let mut refiner = Refiner::new(project.root(), options);
    if let Some(recording) = &recording {
        refiner = refiner.with_recording(recording);
    }
    if let Some(held_out) = &held_out {
        refiner = refiner.with_held_out(held_out);
    }
    if args.model.show_prompts {
        if mode == refine::Mode::Rules {
            output::note("the mode rules sends nothing; add --mode llm or --mode utgen");
        }
        return files.iter().try_for_each(|file| show_prompts(&refiner, file)).map(|()| ExitCode::SUCCESS);
    }

    let chat = (mode != refine::Mode::Rules).then(|| chat(&args.model, &settings, project)).transpose()?;
    let refiner = chat.iter().fold(refiner, |refiner, chat| refiner.with_chat(chat.as_ref()));
    if mode == refine::Mode::Utgen && args.guards.wrap.is_none() {
        output::warn("utgen runs code that a model wrote, with your rights; --wrap puts it in a sandbox");
    } else if mode == refine::Mode::Utgen {
        output::note("utgen runs code that a model wrote");
    }
    let spinner = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(200));
    let progress = |step: &str| spinner.set_message(step.to_owned());
    let refiner = refiner.with_progress(&progress);
    if let Some(module) = &args.generate {
        spinner.suspend(|| output::note(format!("running Pynguin on {module}, which takes longer than its search")));
    }
    let refined = refiner.refine_or_generate(&files, args.generate.as_deref(), &args.pynguin)?;
    spinner.finish_and_clear();
    conclude(&args, &refined)
}

fn conclude(args: &Args, refined: &[Refinement]) -> Result<ExitCode, Failure> {
    match args.format {
        Format::Json => output::print(&refine::to_json(refined))?,
        Format::Text => {
            let report = args.report.then(|| format!("\n{}", refine::report(refined)));
            output::print(&refined.iter().map(Refinement::diff).chain(report).collect::<String>())?;
        }
    }
    for file in refined {
        output::note(file.summary());
        if !file.is_verified() {
            output::warn(format!("{} is unverified: without --classpath its tests are not run", file.path()));
        }
    }
    if args.write {
        Refinement::write_all(refined)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn options(args: &Args, settings: &Settings) -> Result<Options, Failure> {
    let mut options = settings.refine_options();
    options.mode = match args.mode {
        Mode::Rules => refine::Mode::Rules,
        Mode::Llm => refine::Mode::Llm,
        Mode::Utgen => refine::Mode::Utgen,
    };
    options.pick = args.traces.pick.map(|pick| match pick {
        Pick::Fit => refine::Pick::Fit,
        Pick::Random => refine::Pick::Random,
    });
    options.seed = args.traces.seed.unwrap_or(options.seed);
    options.depth = args.model.depth.unwrap_or(options.depth);
    options.keep_mutants = !args.guards.no_keep_mutants;
    options.count_mutants = args.report;
    options.python.clone_from(&args.guards.python);
    options.wrap = wrap_words(args.guards.wrap.as_deref())?;
    options.patience = args.guards.test_timeout.unwrap_or(options.patience);
    if let Some(classpath) = &args.guards.classpath {
        options.set_classpath_from_current_folder(classpath)?;
    }
    Ok(options)
}

fn load(path: Option<&Path>) -> Result<Option<Recording>, Failure> {
    path.map(Recording::load).transpose().map_err(Failure::input)
}

fn recording(args: &TraceArgs, project: &Project) -> Result<Option<Recording>, Failure> {
    if args.no_traces || args.traces.is_some() {
        return load(args.traces.as_deref());
    }
    let recording = Recording::of_project(&project.state()).map_err(Failure::input)?;
    if recording.is_empty() {
        output::warn("no calls are recorded, so there is no real data to use; run `rtp record -- COMMAND` first");
    }
    Ok(Some(recording))
}

fn chat(args: &ModelArgs, settings: &Settings, project: &Project) -> Result<Box<dyn Chat>, Failure> {
    #[cfg(feature = "llm")]
    if let Some(model) = &args.local_model {
        return Ok(Box::new(rtp::LocalChat::load(
            model,
            settings.device(),
            project.state(),
            &crate::progress::listener(),
        )?));
    }
    if args.local_model.is_some() {
        return Err(Failure::input("`--local-model` is not in this build; it needs the cargo feature `llm`"));
    }
    let mut flags = EndpointFlags::default();
    flags.endpoint.clone_from(&args.endpoint);
    flags.model.clone_from(&args.model);
    flags.timeout = args.model_timeout;
    flags.allow_plain_http = args.allow_plain_http;
    Ok(Box::new(flags.endpoint(settings, project.state())?))
}

fn show_prompts(refiner: &Refiner<'_>, file: &Path) -> Result<(), Failure> {
    for request in refiner.prompts(file)? {
        let messages = request.messages().map(|(role, text)| (role.name(), text));
        for (label, text) in messages.chain(request.schema().map(|schema| ("schema", schema))) {
            let lines: Vec<_> = text.lines().map(output::visible).collect();
            output::print(&format!("--- {label}\n{}\n", lines.join("\n")))?;
        }
        output::print("\n")?;
    }
    Ok(())
}

impl From<refine::Error> for Failure {
    fn from(error: refine::Error) -> Self {
        match error {
            refine::Error::Run(error) => error.into(),
            refine::Error::Input { .. } | refine::Error::Options(_) => Self::input(error),
            _ => Self::environment(error),
        }
    }
}
