//! `rtp rank --affected`.

use rtp::{Affected, Session, Snapshot, SourceFile, TestId};

use crate::output;

/// The kept results. It says so if they cannot be known, or if a run may still find more to do.
pub fn find(session: &mut Session) -> Option<Affected> {
    let Some((affected, is_presumed)) = session.affected_in_all() else {
        output::warn("every test counts as affected, since only a run can tell for this command");
        return None;
    };
    if is_presumed {
        output::note("this supposes that the command starts its runner as before; a run checks that");
    } else if !affected.knows_the_tests() {
        output::note("a run would collect the tests anew, and may find further cases or a file that does not load");
    }
    Some(affected)
}

/// The tests in the source that the runner may have, and then those that only the runner has shown.
pub fn all_tests<'a>(affected: &'a Affected, snapshot: &'a Snapshot, session: &Session) -> Vec<&'a str> {
    let in_source = snapshot.suite().tests().map(|test| test.id());
    // An edit may have removed a test. If it has, its name is gone from its file. A file may stand for its tests.
    let may_remain = |id: &&str| {
        let id = TestId::new(id);
        let is_named = |file: &SourceFile| {
            id.names().last().is_none_or(|name| file.text().contains(name.rsplit('.').next().unwrap_or(name)))
        };
        affected.knows_the_tests()
            || snapshot.file(id.path()).map_or_else(|| session.root().join(id.path()).exists(), is_named)
    };
    let mut others =
        Vec::from_iter(affected.functions().filter(|id| snapshot.suite().find(id).is_none()).filter(may_remain));
    others.sort_unstable();
    others.dedup();
    in_source.filter(|id| !(affected.lacks(id) && session.can_carry(id))).chain(others).collect()
}
