//! Finds work that is kept, so that a later test uses the result without doing that work.
//!
//! It is what a function does under `sync.Once` and the like, or between asking about some lasting state and filling it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::project::{Id, Project};
use super::recording::Recording;
use super::source::{Kind, Place, Step};
use super::steps::is_named_for_keeping;

/// Something that may outlive a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State<'a> {
    Variable(Id),
    Field(&'a str),
    Captured(&'a str),
    /// What a parameter or a local name points to.
    Borrowed(&'a str),
}

/// What a function may have done for an earlier test.
#[derive(Default)]
pub(super) struct Work {
    pub functions: BTreeSet<Id>,
    /// If it calls a function that it was given: all segments in which it ran.
    pub segments: Vec<usize>,
}

/// The kept work of one binary.
struct Keepers<'a> {
    project: &'a Project,
    ran: HashSet<Id>,
    /// The methods that ran, by their own names.
    methods: HashMap<&'a str, Vec<Id>>,
    /// The fields of the types whose values may outlive a test.
    lasting_fields: HashSet<&'a str>,
    /// The fields of any type, each with whether one of that name holds a function.
    fields: HashMap<&'a str, bool>,
}

/// The work that each function keeps, and each variable that is made by `sync.OnceValue` or the like.
pub(super) fn find(project: &Project, recording: &Recording, linked: &[usize]) -> HashMap<Id, Work> {
    let mut segments: HashMap<Id, Vec<usize>> = HashMap::new();
    for segment in 0..recording.segments.len() {
        recording.functions_in(segment, project).for_each(|id| segments.entry(id).or_default().push(segment));
    }
    let at_start: HashSet<Id> = recording.shared.iter().flat_map(|&it| recording.functions_in(it, project)).collect();
    let declarations = Vec::from_iter(linked.iter().flat_map(|&package| project.declarations_in(package)));
    let variables = Vec::from_iter(declarations.iter().copied().filter(|&id| project.declaration(id).is_variable()));
    let mut keepers = Keepers::new(project, segments.keys().copied().collect(), &declarations);
    keepers.find_lasting_fields(&variables, &at_start);

    let mut found = HashMap::new();
    for &id in segments.keys().chain(&variables) {
        let kept = keepers.kept_steps(id, at_start.contains(&id));
        if !kept.is_empty() {
            let (functions, calls_unknown) = keepers.called_from(id, &kept);
            let segments = segments.get(&id).filter(|_| calls_unknown).cloned().unwrap_or_default();
            found.insert(id, Work { functions, segments });
        }
    }
    found
}

impl<'a> Keepers<'a> {
    fn new(project: &'a Project, ran: HashSet<Id>, declarations: &[Id]) -> Self {
        let (mut methods, mut fields) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for &id in declarations {
            let declaration = project.declaration(id);
            if let Some((_, name)) = declaration.name().split_once('.').filter(|_| ran.contains(&id)) {
                methods.entry(name).or_default().push(id);
            }
            for step in &declaration.head.steps {
                if let Step::Declares(Some(field), is_function) = step {
                    *fields.entry(project.files[id.0].source.word(*field)).or_default() |= is_function;
                }
            }
        }
        Self { project, ran, methods, lasting_fields: HashSet::new(), fields }
    }

    /// A value outlives a test if a variable of a package may hold it.
    fn find_lasting_fields(&mut self, variables: &[Id], at_start: &HashSet<Id>) {
        let project = self.project;
        let fills_a_variable = |&&id: &&Id| {
            let is_variable = |place| self.states(id, place).iter().any(|state| matches!(state, State::Variable(_)));
            project.declaration(id).steps().any(|step| matches!(step, Step::Fills(place, _) if is_variable(place)))
        };
        let named = variables.iter().filter(|&&id| project.declaration(id).name() != "_");
        let makers = named.chain(at_start).chain(self.ran.iter().filter(fills_a_variable));
        let (mut waiting, mut seen) = (Vec::from_iter(makers.map(|&id| (id, true))), HashSet::new());
        while let Some((id, with_body)) = waiting.pop() {
            let declaration = project.declaration(id);
            for step in declaration.head.steps.iter().chain(declaration.body.steps.iter().filter(|_| with_body)) {
                match *step {
                    Step::Declares(Some(field), _) => {
                        _ = self.lasting_fields.insert(project.files[id.0].source.word(field))
                    }
                    Step::Uses(place) => {
                        let new = project.meant_by(id.0, place).into_iter().filter(|&other| seen.insert(other));
                        // A constructor may return an interface, and name the type only inside.
                        waiting.extend(
                            new.map(|other| {
                                (other, project.declaration(other).name().to_lowercase().starts_with("new"))
                            }),
                        );
                    }
                    _ => {}
                }
            }
        }
    }

    /// The name of the field or method that a place may be.
    fn member(&self, id: Id, place: Place) -> Option<&'a str> {
        let source = &self.project.files[id.0].source;
        match place {
            Place::Member(name) => Some(source.word(name)),
            Place::Qualified(owner, name) if self.project.imported(id.0, source.word(owner)).is_empty() => {
                Some(source.word(name))
            }
            _ => None,
        }
    }

    fn states(&self, id: Id, place: Place) -> Vec<State<'a>> {
        let variables =
            self.project.meant_by(id.0, place).into_iter().filter(|&it| self.project.declaration(it).is_variable());
        let mut states = Vec::from_iter(variables.map(State::Variable));
        states.extend(self.member(id, place).filter(|name| self.lasting_fields.contains(name)).map(State::Field));
        match place {
            Place::Captured(name) => states.push(State::Captured(self.project.files[id.0].source.word(name))),
            Place::Local(name) => states.push(State::Borrowed(self.project.files[id.0].source.word(name))),
            _ => {}
        }
        states
    }

    /// The functions that have run and that a place may mean.
    fn functions(&self, id: Id, place: Place) -> Vec<Id> {
        let mut functions = self.project.meant_by(id.0, place);
        functions.retain(|function| self.ran.contains(function));
        functions.extend(self.member(id, place).and_then(|name| self.methods.get(name)).into_iter().flatten());
        functions
    }

    /// The steps of the function that a step calls, if its name tells which that is, or else that step.
    fn with_callees(&self, id: Id, step: Step) -> Vec<(Id, Step)> {
        let Step::Calls(callee) = step else { return vec![(id, step)] };
        let steps = |callee: Id| self.project.declaration(callee).body.steps.iter().map(move |step| (callee, *step));
        match self.functions(id, callee)[..] {
            [only] => steps(only).collect(),
            ref several => {
                several.iter().filter(|&&it| self.is_named_for_keeping(it)).flat_map(|&it| steps(it)).collect()
            }
        }
    }

    fn is_named_for_keeping(&self, function: Id) -> bool {
        is_named_for_keeping(self.project.declaration(function).name())
    }

    /// A call that fills something is no question about it.
    fn looked_at(&self, id: Id, step: Step) -> Vec<State<'a>> {
        let of_step = |(id, step)| if let Step::Uses(place) = step { self.states(id, place) } else { Vec::new() };
        let filled = self.filled(id, step);
        let looked_at = self.with_callees(id, step).into_iter().flat_map(of_step);
        let looked_at = looked_at.filter(|state| !matches!((state, step), (State::Borrowed(_), Step::Calls(_))));
        looked_at.filter(|state| filled.iter().all(|(other, _)| other != state)).collect()
    }

    /// Each with whether that is a sign of a cache. That some callee sets a field is none, unless it is a table.
    fn filled(&self, id: Id, step: Step) -> Vec<(State<'a>, bool)> {
        let mut filled = Vec::new();
        for (filler, step) in self.with_callees(id, step) {
            let Step::Fills(place, is_item) = step else { continue };
            let is_sign =
                |state| filler == id || matches!((state, is_item), (State::Variable(_), _) | (State::Field(_), true));
            let is_lasting = |state: &State<'_>| !matches!(state, State::Borrowed(_)) || (is_item && filler == id);
            filled
                .extend(self.states(filler, place).into_iter().filter(is_lasting).map(|state| (state, is_sign(state))));
        }
        filled
    }

    /// The steps whose results are kept. What a function has started or captured lasts only if it `ran_at_start`.
    fn kept_steps(&self, id: Id, ran_at_start: bool) -> Vec<Step> {
        let steps = Vec::from_iter(self.project.declaration(id).steps());
        let (mut is_kept, mut asked, mut spans) = (vec![false; steps.len()], HashMap::new(), BTreeMap::new());
        let (mut asking, mut once, mut fills) = (0, 0, BTreeSet::new());
        for (at, &step) in steps.iter().enumerate() {
            match step {
                Step::Asks => asking += 1,
                Step::HasAsked => asking -= 1,
                Step::Once => once += 1,
                Step::EndOfOnce => once -= 1,
                Step::Starts if ran_at_start => once += 1,
                Step::HasStarted if ran_at_start => once -= 1,
                _ => {}
            }
            is_kept[at] = once > 0;
            let mut filled = if asked.is_empty() { Vec::new() } else { self.filled(id, step) };
            // Nothing shows what the method of a library does to a variable.
            if let Step::Calls(callee @ Place::Qualified(owner, _)) = step
                && asking == 0
                && self.functions(id, callee).is_empty()
            {
                filled.extend(self.states(id, Place::Global(owner)).into_iter().map(|state| (state, true)));
            }
            for (state, is_sign) in filled.into_iter().filter(|it| ran_at_start || !matches!(it.0, State::Captured(_)))
            {
                fills.insert(at);
                spans.extend(asked.get(&state).filter(|_| is_sign).map(|&from| (from, at)));
            }
            if asking > 0 {
                self.looked_at(id, step).into_iter().for_each(|state| _ = asked.entry(state).or_insert(at));
            }
        }
        for (from, to) in spans {
            for fill in fills.extract_if(from..=to, |_| true) {
                is_kept[start_of_work(&steps, from, fill)..=fill].fill(true);
            }
        }
        steps.into_iter().zip(is_kept).filter_map(|(step, is_kept)| is_kept.then_some(step)).collect()
    }

    /// The functions that have run and that these steps may lead to, and whether the steps call one that has no name.
    fn called_from(&self, id: Id, steps: &[Step]) -> (BTreeSet<Id>, bool) {
        let project = self.project;
        let is_unknown = |step: &Step| match *step {
            Step::Calls(Place::Local(_) | Place::Captured(_)) => true,
            Step::Calls(place) => self.member(id, place).is_some_and(|name| self.fields.get(name) == Some(&true)),
            _ => false,
        };
        let mut waiting = Vec::from_iter(steps.iter().flat_map(|&step| self.named_by(id, step)));
        waiting.extend(project.declaration(id).is_variable().then_some(id));
        let mut seen = BTreeSet::new();
        while let Some(other) = waiting.pop() {
            let (declaration, scope) = (project.declaration(other), &project.package_of(other.0).scope);
            if (declaration.kind == Kind::Function && !self.ran.contains(&other)) || !seen.insert(other) {
                continue;
            }
            let part = if declaration.kind == Kind::Function { &declaration.body } else { &declaration.head };
            waiting.extend(part.steps.iter().flat_map(|&step| self.named_by(other, step)));
            // A library may call a method without the project's naming it.
            let is_reached = |&&member: &&Id| declaration.is_variable() || project.demand_for(member) == Some(true);
            waiting.extend(project.members(scope, declaration.name()).iter().filter(is_reached));
        }
        seen.retain(|other| self.ran.contains(other));
        (seen, steps.iter().any(is_unknown))
    }

    fn named_by(&self, id: Id, step: Step) -> Vec<Id> {
        match step {
            Step::Uses(place) if self.member(id, place).is_some_and(|name| self.fields.contains_key(name)) => {
                Vec::new()
            }
            Step::Uses(place) | Step::Calls(place) => {
                [self.project.meant_by(id.0, place), self.functions(id, place)].concat()
            }
            _ => Vec::new(),
        }
    }
}

/// Where the work for a value that is stored at the step `fill` begins: at its own statement, or, if that uses a local
/// name which has got its value since the question, at the `question`.
fn start_of_work(steps: &[Step], question: usize, fill: usize) -> usize {
    let statement = steps[..fill].iter().rposition(|step| *step == Step::Next).unwrap_or(0).max(question);
    let is_new = |step: &Step| match *step {
        Step::Uses(Place::Local(name) | Place::Captured(name)) => {
            steps[question..statement].contains(&Step::Binds(name))
        }
        _ => false,
    };
    if steps[statement..fill].iter().any(is_new) { question } else { statement }
}
