//! Finds work that is kept, so that a later test uses the result without doing that work.
//!
//! It is what a function does under `sync.Once` and the like, or between asking about some lasting state and filling it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::project::{Id, Project};
use super::recording::Recording;
use super::source::{Kind, Place, Step};
use super::today::noticed_methods;

/// Something that may outlive a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State<'a> {
    Variable(Id),
    Field(&'a str),
    Captured(&'a str),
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
    /// The fields of the types whose values may outlive a test, and those fields of any type that hold a function.
    lasting_fields: HashSet<&'a str>,
    function_fields: HashSet<&'a str>,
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
        let (mut methods, mut function_fields) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
        for &id in declarations {
            let declaration = project.declaration(id);
            if let Some((_, name)) = declaration.name().split_once('.').filter(|_| ran.contains(&id)) {
                methods.entry(name).or_default().push(id);
            }
            for step in &declaration.head.steps {
                if let Step::Declares(Some(field), true) = step {
                    function_fields.insert(project.files[id.0].source.word(*field));
                }
            }
        }
        Self { project, ran, methods, lasting_fields: HashSet::new(), function_fields }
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
        if let Place::Captured(name) = place {
            states.push(State::Captured(self.project.files[id.0].source.word(name)));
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

    /// The state that a step looks at, or that it `fills`. Of the fields that a callee fills, only tables count.
    fn touched(&self, id: Id, step: Step, fills: bool) -> Vec<State<'a>> {
        let direct = |id: Id, step: Step, is_callee: bool| match step {
            Step::Uses(place) if !fills => self.states(id, place),
            Step::Fills(place, is_item) if fills => {
                let mut states = self.states(id, place);
                states.retain(|state| {
                    !is_callee || matches!((state, is_item), (State::Variable(_), _) | (State::Field(_), true))
                });
                states
            }
            _ => Vec::new(),
        };
        let Step::Calls(callee) = step else { return direct(id, step, false) };
        let steps = |callee: Id| self.project.declaration(callee).body.steps.iter().map(move |step| (callee, *step));
        self.functions(id, callee)
            .into_iter()
            .flat_map(steps)
            .flat_map(|(callee, step)| direct(callee, step, true))
            .collect()
    }

    /// The steps whose results are kept. What a function has started or captured lasts only if it `ran_at_start`.
    fn kept_steps(&self, id: Id, ran_at_start: bool) -> Vec<Step> {
        let steps = Vec::from_iter(self.project.declaration(id).steps());
        let (mut is_kept, mut asked) = (vec![false; steps.len()], HashMap::new());
        let (mut asking, mut once) = (0, 0);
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
            for state in if asked.is_empty() { Vec::new() } else { self.touched(id, step, true) } {
                if let Some(from) =
                    asked.get_mut(&state).filter(|_| ran_at_start || !matches!(state, State::Captured(_)))
                {
                    is_kept[std::mem::replace(from, at)..=at].fill(true);
                }
            }
            if asking > 0 {
                self.touched(id, step, false).into_iter().for_each(|state| _ = asked.entry(state).or_insert(at));
            }
        }
        steps.into_iter().zip(is_kept).filter_map(|(step, is_kept)| is_kept.then_some(step)).collect()
    }

    /// The functions that have run and that these steps may lead to, and whether the steps call one that has no name.
    fn called_from(&self, id: Id, steps: &[Step]) -> (BTreeSet<Id>, bool) {
        let project = self.project;
        let is_unknown = |step: &Step| match *step {
            Step::Calls(Place::Local(_) | Place::Captured(_)) => true,
            Step::Calls(place) => self.member(id, place).is_some_and(|name| self.function_fields.contains(name)),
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
            waiting.extend(declaration.steps().flat_map(|step| self.named_by(other, step)));
            match declaration.kind {
                // A library may call these without the project's naming them.
                Kind::Type => waiting.extend(noticed_methods(project, scope, declaration.name())),
                Kind::Variable => waiting.extend(project.members(scope, declaration.name())),
                _ => {}
            }
        }
        seen.retain(|other| self.ran.contains(other));
        (seen, steps.iter().any(is_unknown))
    }

    fn named_by(&self, id: Id, step: Step) -> Vec<Id> {
        let Step::Uses(place) = step else { return Vec::new() };
        [self.project.meant_by(id.0, place), self.functions(id, place)].concat()
    }
}
