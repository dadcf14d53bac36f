//! `--model`, `--device` and `--rerank`, with the tiny checkpoints of the model crates.

use crate::support::Project;

#[test]
fn an_option_that_would_do_nothing_is_refused() {
    let project = Project::edited();
    project.rank("--rerank 5").refused("`--rerank` needs a model's scorer");
    project.rank("--scorer bm25 --model minilm").refused("`--model` needs the scorer");
    project.rank("--device gpu").refused("`--device gpu` needs a model");
    project.rank("--scorer bm25 --device gpu").refused("`--device gpu` needs a model");
    project.rank("--endpoint http://127.0.0.1:1/v1 --model tiny").refused("`--endpoint` needs the scorer `gar`");
    project.rank("--device cpu").ok();
    project.rank("--device tpu").refused("auto, gpu, cpu");
}

#[cfg(not(any(feature = "embed", feature = "llm")))]
#[test]
fn a_build_without_models_names_the_feature() {
    let project = Project::edited();
    project.rank("--scorer embed-whole").refused("the cargo feature `embed`");
    project.rank("--model minilm").refused("the cargo feature `embed`");
    project.rank("--scorer llm-pmi --rerank 2").refused("the cargo feature `llm`");
    project.rank("--scorer gar").refused("the cargo feature `embed`");
    crate::support::Run::of(&mut project.rtp("train study.jsonl -o model"), b"").refused("the cargo feature `embed`");
    project.write("rtp.toml", "embed-model = 'minilm'\n");
    project.rank("--device gpu").ok();
    assert_eq!(project.rank("--format ids").saying("goes without its model").ids()[0], crate::support::LEVY);
}

#[cfg(all(feature = "embed", feature = "llm"))]
mod with_models {
    use std::path::Path;

    use crate::server::{Server, says};
    use crate::support::{FILE_ORDER, Project, Run};

    /// The edited project, with a tiny encoder and a tiny decoder beside it.
    fn project() -> Project {
        let project = Project::edited();
        for (name, source) in [("encoder", "rtp-embed/tests/data/bert"), ("decoder", "rtp-llm/tests/data/qwen2")] {
            let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(source);
            for file in std::fs::read_dir(source).unwrap().flatten() {
                project
                    .write(&format!("../{name}/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
            }
        }
        project
    }

    #[test]
    fn each_scorer_names_its_device_and_gives_reasons() {
        let project = project();
        for (scorer, model, reason) in [
            ("embed", "encoder", "resembles the edit at shop/tax.py:2"),
            ("embed-whole", "encoder", "resembles the change"),
            ("auto", "encoder", "resembles the edit at shop/tax.py:2"),
            ("llm", "decoder", "least expected: \""),
            ("llm-pmi", "decoder", "tokens made likelier: \""),
        ] {
            let run = project.rank(&format!("--scorer {scorer} --model ../{model} --device cpu --explain")).ok();
            assert_eq!(run.stderr.matches(&format!("running ../{model} on the CPU")).count(), 1, "{run:?}");
            assert!(run.stdout.contains(reason), "{run:?}");
        }
        assert_eq!(std::fs::read_dir(project.path(".rtp/cache/models")).unwrap().count(), 2);
    }

    #[test]
    fn gar_ranks_by_a_draft_from_here_or_from_an_endpoint() {
        let project = project();
        project.write("rtp.toml", "embed-model = '../encoder:int8'\ndevice = 'cpu'\n");
        let local = project.rank("--scorer gar --model ../decoder --explain").ok();
        assert!(local.stdout.contains("resembles the draft \"def test_"), "{local:?}");

        // The draft is a test that has nothing to do with the change.
        let server =
            Server::new(|_, _| says("Here:\n```python\ndef test_total():\n    assert total([1, 2]) == 3\n```"));
        let arguments = format!("--scorer gar --endpoint {} --model tiny --explain --format json", server.url());
        for _ in 0..2 {
            assert_eq!(project.rank(&arguments).json()["tests"][0]["id"], FILE_ORDER[1]);
        }
        assert!(matches!(&server.received()[..], [only] if only.task().contains("return amount * 3")));
    }

    #[test]
    fn settings_name_a_folder_from_the_root_and_rerank_leaves_the_rest() {
        let project = project();
        project.write("rtp.toml", "scorer = 'llm'\nllm-model = '../decoder'\ndevice = 'cpu'\nrerank = 2\n");
        let below = project.at("shop");
        let json = below.rank("--format json --explain").json();
        assert_eq!(json["scorer"], "auto+llm");
        let was_read = |at: usize| json["tests"][at]["reasons"].to_string().contains("log-probability");
        assert_eq!([0, 1, 2].map(was_read), [true, true, false]);
        assert_eq!(json["tests"][2]["id"], below.ids("--scorer auto")[2]);
    }

    #[test]
    fn no_model_and_no_gpu_are_failures_of_the_environment() {
        let project = project();
        let fails = |arguments: &str, words: &str| {
            let mut rtp = project.rtp(arguments);
            rtp.env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", project.path("../hub")).env_remove("RTP_SOFTWARE_GPU");
            // Hides every Vulkan driver.
            rtp.env("VK_ICD_FILENAMES", "none").env("VK_DRIVER_FILES", "none");
            assert_eq!(Run::of(&mut rtp, b"").saying(words).code, Some(3));
        };
        fails("rank --scorer embed", "HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set");
        fails("rank --scorer llm --model ../encoder", "has the architecture `bert`");
        if cfg!(target_os = "linux") {
            fails("rank --scorer embed --model ../encoder --device gpu", "no GPU");
        }
    }
}
