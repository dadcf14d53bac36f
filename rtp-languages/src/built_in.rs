//! The support of a language that is read with tree-sitter and run by [`Tool`](crate::toolchain::Tool)s.

use rtp_core::{Result, Workspace};

use crate::sites::with_type_of;
use crate::{LanguageSupport, ReadFile, Site, SiteKind};
#[cfg(feature = "run")]
use crate::{running::Files, toolchain::Setup, toolchain::Tool, toolchain::ToolRunner};

/// Makes one tool for each test command of a language, and none if it finds no command.
#[cfg(feature = "run")]
type MakeTools = fn(&Setup, &Files<'_>) -> rtp_process::Result<Vec<Box<dyn Tool>>>;

/// Its fields are the answers to the methods of [`LanguageSupport`].
pub(crate) struct BuiltIn {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub add_to: fn(Workspace) -> Workspace,
    pub programs: &'static [&'static str],
    pub is_used_in: fn(&[&str], ReadFile<'_>) -> bool,
    pub claims: fn(&str) -> bool,
    pub sites: fn(&str, &str) -> Vec<Site>,
    /// How the language writes "no value", if any value can be replaced by that.
    pub null: Option<&'static str>,
    #[cfg(feature = "run")]
    pub tools: MakeTools,
}

impl LanguageSupport for BuiltIn {
    fn name(&self) -> &'static str {
        self.name
    }

    fn claims(&self, path: &str) -> bool {
        (self.claims)(path)
    }

    fn add_to(&self, workspace: Workspace) -> Workspace {
        (self.add_to)(workspace)
    }

    #[cfg(feature = "run")]
    fn runners(&self, setup: &Setup, workspace: &mut Workspace) -> Result<Vec<Box<dyn rtp_engine::Runner>>> {
        let snapshot = workspace.snapshot(&rtp_core::Cancel::new())?;
        let tools = (self.tools)(setup, &Files::new(self.name, setup, &snapshot)).map_err(rtp_core::Error::other)?;
        Ok(tools.into_iter().map(|tool| Box::new(ToolRunner::new(tool, setup)) as _).collect())
    }

    fn sites(&self, path: &str, text: &str) -> Vec<Site> {
        (self.sites)(path, text)
    }

    fn spell(&self, text: &str, site: &Site, proposal: &str) -> Option<String> {
        match proposal {
            "True" | "False" => Some(proposal.to_lowercase()),
            "None" => self.null.map(str::to_owned),
            _ if site.kind == SiteKind::Number => Some(with_type_of(&text[site.span.clone()], proposal)),
            _ => Some(proposal.to_owned()),
        }
    }

    fn aliases(&self) -> &[&'static str] {
        self.aliases
    }

    fn programs(&self) -> &[&'static str] {
        self.programs
    }

    fn is_used_in(&self, paths: &[&str], workspace: &mut Workspace) -> Result<bool> {
        Ok((self.is_used_in)(paths, &|path| workspace.read(path).ok()?))
    }
}
