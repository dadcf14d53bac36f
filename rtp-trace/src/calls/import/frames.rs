//! Follows the calls that are running, and fits each entry of a log to its call.

use super::skipped::SkipCounts;
use super::syntax::Signature;
use crate::calls::{Argument, Call, Language, Object, Outcome, Value};

/// As in the Python recorder: how many callees are kept of a call, and of each of those.
const NESTED: [usize; 2] = [8, 4];
/// A call that threw never ends in the log, so open calls pile up. Only the innermost are kept open.
const MOST_OPEN: usize = 256;
/// The JVM's limit on parameters.
const MOST_ARGUMENTS: usize = 255;

struct Frame {
    call: Call,
    line: usize,
    arity: Option<usize>,
    /// Whether the method returns nothing, if the log says.
    void: Option<bool>,
    /// The call that it is making, with its arity, until that turns out to be a watched one.
    leaf: Option<(Call, Option<usize>)>,
}

impl Frame {
    fn adopt(&mut self, callee: Call) {
        if self.call.nested.len() < NESTED[0] {
            self.call.nested.push(callee);
        }
    }

    fn end_leaf(&mut self) {
        if let Some((leaf, _)) = self.leaf.take() {
            self.adopt(leaf);
        }
    }
}

/// The methods that take an entry return whether it had a call to belong to.
#[derive(Default)]
pub(super) struct Frames {
    open: Vec<Frame>,
    done: Vec<Call>,
}

impl Frames {
    pub fn enter(&mut self, signature: &Signature<'_>, line: usize, skips: &mut SkipCounts) -> bool {
        if self.open.len() == MOST_OPEN {
            let outermost = self.open.remove(0);
            skips.skip(UNFINISHED, outermost.line);
            self.done.push(outermost.call);
        }
        if let Some(caller) = self.open.last_mut() {
            // A watched callee is logged twice, and says more the second time.
            caller.leaf.take_if(|(leaf, _)| leaf.name == signature.name);
        }
        let mut call = new_call(signature);
        call.ancestors.push(signature.class.to_owned());
        let void = signature.result.map(|result| result == "void").or((signature.name == "<init>").then_some(true));
        self.open.push(Frame { call, line, arity: signature.arity, void, leaf: None });
        true
    }

    pub fn leaf(&mut self, signature: &Signature<'_>) -> bool {
        let Some(frame) = self.open.last_mut() else { return false };
        frame.end_leaf();
        frame.leaf = Some((new_call(signature), signature.arity));
        true
    }

    /// Null arguments are not logged. They are put back where the indexes or the signature show a gap.
    pub fn arguments(&mut self, values: impl Iterator<Item = (Option<usize>, Value)>) -> bool {
        let Some(frame) = self.open.last_mut() else { return false };
        let (call, arity) = match &mut frame.leaf {
            Some((leaf, arity)) => (leaf, *arity),
            None => (&mut frame.call, frame.arity),
        };
        if !call.arguments.is_empty() {
            return false;
        }
        let mut all = Vec::new();
        let mut indexed = true;
        for (index, value) in values.take(MOST_ARGUMENTS) {
            indexed &= index.is_some();
            all.resize(all.len().max(index.unwrap_or(0).min(MOST_ARGUMENTS)), Value::Null);
            all.push(value);
        }
        if let Some(arity) = arity.filter(|_| indexed) {
            all.resize(all.len().max(arity.min(MOST_ARGUMENTS)), Value::Null);
        }
        let arguments = all.into_iter().enumerate();
        call.arguments =
            arguments.map(|(index, value)| Argument { name: None, position: Some(index), value }).collect();
        true
    }

    pub fn fields(&mut self, fields: impl Iterator<Item = (String, Value)>) -> bool {
        let Some(Frame { call, .. }) = self.open.last_mut().filter(|frame| frame.call.receiver.is_none()) else {
            return false;
        };
        let class = call.ancestors.concat();
        call.receiver = Some(Value::Object(Object { class, fields: fields.collect(), text: None }));
        true
    }

    pub fn callback(&mut self, outcome: Outcome) -> bool {
        let Some(frame) = self.open.last_mut() else { return false };
        if let Some((leaf, _)) = &mut frame.leaf {
            leaf.outcome = outcome;
        }
        frame.end_leaf();
        true
    }

    /// Ends the innermost call that can have this outcome. Those inside it must have thrown.
    pub fn finish(&mut self, outcome: Outcome, skips: &mut SkipCounts) -> bool {
        let fits = |frame: &Frame| frame.void.is_none_or(|void| void == (outcome == Outcome::Void));
        let Some(index) = self.open.iter().rposition(fits) else { return false };
        self.abandon(index + 1, skips);
        self.end(outcome);
        true
    }

    /// A call that closes without a result returned null, or nothing.
    pub fn close(&mut self) -> bool {
        let Some(frame) = self.open.last() else { return false };
        self.end(match frame.void {
            Some(true) => Outcome::Void,
            Some(false) => Outcome::Returned(Value::Null),
            None => Outcome::Unknown,
        });
        true
    }

    /// Ends all but the `kept` outermost calls, with no outcome.
    pub fn abandon(&mut self, kept: usize, skips: &mut SkipCounts) {
        while let Some(frame) = self.open.get(kept..).and_then(<[Frame]>::last) {
            skips.skip(UNFINISHED, frame.line);
            self.end(Outcome::Unknown);
        }
    }

    fn end(&mut self, outcome: Outcome) {
        let Some(mut frame) = self.open.pop() else { return };
        frame.end_leaf();
        let mut call = frame.call;
        call.outcome = outcome;
        if let Some(caller) = self.open.last_mut().filter(|caller| caller.call.nested.len() < NESTED[0]) {
            let mut callee = call.clone();
            callee.nested.truncate(NESTED[1]);
            callee.nested.iter_mut().for_each(|inner| inner.nested.clear());
            caller.adopt(callee);
        }
        self.done.push(call);
    }

    pub fn into_calls(mut self, skips: &mut SkipCounts) -> Vec<Call> {
        self.abandon(0, skips);
        self.done
    }
}

const UNFINISHED: &str = "results of calls that never end";

fn new_call(signature: &Signature<'_>) -> Call {
    // An array has the methods of any object.
    let class = if signature.class.starts_with('[') { "java.lang.Object" } else { signature.class };
    let (package, class) = class.rsplit_once('.').unwrap_or(("", class));
    Call {
        language: Language::Java,
        module: package.to_owned(),
        class: Some(class.replace('$', ".")),
        within: None,
        name: signature.name.to_owned(),
        file: None,
        ancestors: Vec::new(),
        receiver: None,
        arguments: Vec::new(),
        outcome: if signature.result == Some("void") { Outcome::Void } else { Outcome::Unknown },
        nested: Vec::new(),
    }
}
