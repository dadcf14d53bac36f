//! What the editor has declared that it understands. The server sends nothing else.

use serde_json::Value;

/// The version of the messages whose names start with `rtp/`.
pub(super) const VERSION: u32 = 1;

#[derive(Clone, Copy)]
pub(super) struct Abilities {
    /// Without it, a code action is a bare command.
    pub code_action_literals: bool,
    pub markdown_hovers: bool,
    pub related_information: bool,
    pub lens_refresh: bool,
    pub work_done_progress: bool,
    /// Whether it takes the notifications `rtp/run` and `rtp/saved`, and so needs no messages about a run.
    pub rtp_notifications: bool,
}

impl Abilities {
    /// Reads the parameters of `initialize`.
    pub fn of(params: &Value) -> Self {
        let declared = |path: &str| params["capabilities"].pointer(path).unwrap_or(&Value::Null);
        let formats = declared("/textDocument/hover/contentFormat").as_array().into_iter().flatten();
        let preferred = formats.filter_map(Value::as_str).find(|format| ["markdown", "plaintext"].contains(format));
        Self {
            code_action_literals: declared("/textDocument/codeAction/codeActionLiteralSupport").is_object(),
            markdown_hovers: preferred == Some("markdown"),
            related_information: declared("/textDocument/publishDiagnostics/relatedInformation") == true,
            lens_refresh: declared("/workspace/codeLens/refreshSupport") == true,
            work_done_progress: declared("/window/workDoneProgress") == true,
            rtp_notifications: declared("/experimental/rtp/version").as_u64() >= Some(VERSION.into()),
        }
    }
}
