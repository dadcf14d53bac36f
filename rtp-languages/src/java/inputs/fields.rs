//! Which fields a method uses, and whether it may keep something in them.

use cafebabe::bytecode::Opcode;

/// How the methods of `java.util` begin that alter their receiver.
const ALTERING: &str = "accumulate add compareAnd compute getAnd insert lazySet load merge offer push put set update";
/// A value of a type with one of these words in its name may keep what it computes when it is only read.
const KEEPING: [&str; 7] = ["Cache", "ClassValue", "Future", "Lazy", "Memo", "Supplier", "ThreadLocal"];

/// The places in which Java and JUnit keep values for all tests, as their classes and how their methods begin. Each
/// counts as a static field of no class.
const STORES: [(&str, &str, &str); 2] = [
    ("java/lang/System", "getProperty", "clearProperty getProperties setPropert"),
    ("org/junit/jupiter/api/extension/ExtensionContext$Store", "get", "compute getOrCompute put remove"),
];

pub(super) struct FieldUse {
    pub class: String,
    pub name: String,
    pub descriptor: String,
    pub is_static: bool,
    /// Whether the method may put something into the field, or into what it holds.
    pub may_store: bool,
}

/// `operations` are those of one method, each with its place.
pub(super) fn used_by(operations: &[(usize, Opcode<'_>)]) -> Vec<FieldUse> {
    // Read backwards, so that it is known what the rest of the statement and of the method do.
    let (mut statement_alters, mut method_alters, mut next) = (false, false, &Opcode::Nop);
    let (alters_an_array, mut uses) = (alters_an_array(operations), Vec::new());
    for (_, operation) in operations.iter().rev() {
        uses.extend(store_used_by(operation));
        match operation {
            Opcode::Astore(_) | Opcode::Pop | Opcode::Areturn | Opcode::Return => statement_alters = false,
            Opcode::Invokeinterface(called, _) | Opcode::Invokevirtual(called) => {
                statement_alters |= called.class_name.starts_with("java/util/")
                    && ALTERING.split(' ').any(|start| called.name_and_type.name.starts_with(start));
                method_alters |= statement_alters;
            }
            Opcode::Getfield(field) | Opcode::Putfield(field) | Opcode::Getstatic(field) | Opcode::Putstatic(field) => {
                let descriptor = field.name_and_type.descriptor.to_string();
                let is_altered = if matches!(next, Opcode::Astore(_)) { method_alters } else { statement_alters };
                let may_store = matches!(operation, Opcode::Putfield(_) | Opcode::Putstatic(_))
                    || (is_altered && descriptor.starts_with("Ljava/util/") && !descriptor.contains("/regex/"))
                    || (alters_an_array && descriptor.starts_with('['))
                    || KEEPING.iter().any(|word| descriptor.contains(word));
                let is_static = matches!(operation, Opcode::Getstatic(_) | Opcode::Putstatic(_));
                let (class, name) = (field.class_name.to_string(), field.name_and_type.name.to_string());
                uses.push(FieldUse { class, name, descriptor, is_static, may_store });
            }
            _ => {}
        }
        next = operation;
    }
    uses
}

fn store_used_by(operation: &Opcode<'_>) -> Option<FieldUse> {
    let (Opcode::Invokeinterface(called, _) | Opcode::Invokestatic(called)) = operation else { return None };
    let (store, reading, storing) = STORES.into_iter().find(|(class, ..)| *class == &*called.class_name)?;
    let is_one_of = |starts: &str| starts.split(' ').any(|start| called.name_and_type.name.starts_with(start));
    let (may_store, (class, descriptor)) = (is_one_of(storing), Default::default());
    (may_store || is_one_of(reading)).then(|| FieldUse {
        class,
        name: store.to_owned(),
        descriptor,
        is_static: true,
        may_store,
    })
}

/// Whether it stores more elements than its array literals have. Each of those starts with a `dup` and its index.
fn alters_an_array(operations: &[(usize, Opcode<'_>)]) -> bool {
    use Opcode::*;
    let is_store =
        |it: &Opcode<'_>| matches!(it, Aastore | Bastore | Castore | Dastore | Fastore | Iastore | Lastore | Sastore);
    let is_index = |it: &Opcode<'_>| {
        matches!(it, Iconst0 | Iconst1 | Iconst2 | Iconst3 | Iconst4 | Iconst5 | Bipush(_) | Sipush(_))
    };
    let is_before_an_element = |it: &Opcode<'_>| matches!(it, Anewarray(_) | Newarray(_)) || is_store(it);
    let starts_an_element =
        |it: &&[(_, Opcode<'_>)]| is_before_an_element(&it[0].1) && matches!(it[1].1, Dup) && is_index(&it[2].1);
    operations.iter().filter(|it| is_store(&it.1)).count() > operations.windows(3).filter(starts_an_element).count()
}
