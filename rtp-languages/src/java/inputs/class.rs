//! Reads a class file into hashes of its parts, and the names that each part uses.
//!
//! The compiler has resolved every name, inlined every constant and run every annotation processor by then.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::{Debug, Write};

use cafebabe::attributes::{Annotation, AnnotationElementValue, AttributeData, AttributeInfo, CodeData};
use cafebabe::bytecode::Opcode;
use cafebabe::constant_pool::{BootstrapArgument, ConstantPoolItem, Loadable, ObjectArrayType};
use cafebabe::{ClassFile, FieldAccessFlags, MethodAccessFlags};

use super::fields::{self, FieldUse};
use crate::inputs::disk::{hash_of, hash_of_bytes};

pub(super) const INITIALISER: &str = "<clinit>()V";

/// Names are as in `shop/Cart$Line`.
#[derive(Default)]
pub(super) struct Class {
    /// It could not be read, so that each of its hashes is that of its bytes.
    pub is_opaque: bool,
    /// The name of its source file, without a folder.
    pub source: String,
    pub bases: Vec<String>,
    /// What counts for all code that uses it: its bases, annotations and fields, and the methods that may take a call.
    pub shape: Part,
    /// What reflection shows of it.
    pub surface: Part,
    pub bytes: u64,
    /// By name and descriptor.
    pub methods: HashMap<String, Method>,
    pub fields: HashSet<String>,
    /// Whether another class may have inlined one of its constants.
    pub has_constants: bool,
    /// All that its pool names. From Java 9 on, those whose constants it has inlined are among them.
    pub pooled: Vec<String>,
}

#[derive(Default)]
pub(super) struct Part {
    pub hash: u64,
    /// The classes that it names.
    pub uses: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Method {
    pub code: Part,
    pub lines: Vec<u32>,
    pub is_static: bool,
    pub fields: Vec<FieldUse>,
}

impl Class {
    pub fn read(bytes: &[u8]) -> Self {
        let hash = hash_of_bytes(bytes);
        let Ok(file) = cafebabe::parse_class(bytes) else {
            let part = || Part { hash, uses: BTreeSet::new() };
            return Self { is_opaque: true, shape: part(), surface: part(), bytes: hash, ..Self::default() };
        };
        let bases = Vec::from_iter(file.super_class.iter().chain(&file.interfaces).map(ToString::to_string));
        // Only there can a static member hide another.
        let may_hide = bases != ["java/lang/Object"];
        let mut class = Self { bytes: hash, ..Self::default() };
        let (mut shape, mut surface) = (Writing::default(), Writing::default());
        shape.add(&(file.access_flags, &bases));
        shape.add_attributes(&file.attributes);
        for attribute in &file.attributes {
            match &attribute.data {
                AttributeData::SourceFile(name) => class.source = name.to_string(),
                AttributeData::InnerClasses(all) => {
                    all.iter().filter(|it| it.inner_class_info == *file.this_class).for_each(|it| shape.add(it));
                    let members = all.iter().filter(|it| it.outer_class_info.as_deref() == Some(&*file.this_class));
                    members.for_each(|it| surface.add(it));
                }
                _ => {}
            }
        }
        for field in &file.fields {
            let (flags, descriptor) = (field.access_flags, field.descriptor.to_string());
            let is_constant = field.attributes.iter().any(|it| it.name == "ConstantValue");
            class.has_constants |= is_constant && !flags.contains(FieldAccessFlags::PRIVATE);
            class.fields.insert(field.name.to_string());
            if !is_constant || !flags.contains(FieldAccessFlags::STATIC) {
                shape.add(&(flags, &field.name, &descriptor));
            }
            surface.add(&(flags, &field.name));
            surface.add_types(&descriptor);
            surface.add_attributes(&field.attributes);
        }
        for method in &file.methods {
            let (flags, name) = (method.access_flags, format!("{}{}", method.name, method.descriptor));
            let is_static = flags.contains(MethodAccessFlags::STATIC);
            if !flags.contains(MethodAccessFlags::PRIVATE) && !name.starts_with('<') && (may_hide || !is_static) {
                shape.add(&(flags, &name));
            }
            if !flags.contains(MethodAccessFlags::SYNTHETIC | MethodAccessFlags::PRIVATE) {
                surface.add(&flags);
                surface.add_types(&name);
                surface.add_attributes(&method.attributes);
            }
            let code = method.attributes.iter().find_map(|it| match &it.data {
                AttributeData::Code(code) => Some(code),
                _ => None,
            });
            class.methods.extend(code.map(|code| (name, Method { is_static, ..Method::read(&file, flags, code) })));
        }
        class.pooled = Vec::from_iter(file.constantpool_iter().filter_map(|item| match item {
            ConstantPoolItem::ClassInfo(name) if !name.starts_with("java/") => Some(name.into_owned()),
            _ => None,
        }));
        Self { bases, shape: shape.finish(), surface: surface.finish(), ..class }
    }
}

impl Method {
    fn read(file: &ClassFile<'_>, flags: MethodAccessFlags, code: &CodeData<'_>) -> Self {
        let mut writing = Writing::default();
        let operations = code.bytecode.as_ref().map_or(&[][..], |it| &it.opcodes);
        writing.add(&(flags, &code.exception_table));
        code.exception_table.iter().flat_map(|it| &it.catch_type).for_each(|name| writing.name(name));
        for (_, operation) in operations {
            match operation {
                Opcode::Invokedynamic(call) => {
                    // Its number depends on the other methods.
                    writing.add_types(&format!("{}{}", call.name_and_type.name, call.name_and_type.descriptor));
                    writing.add_bootstrap(file, call.attr_index);
                    continue;
                }
                Opcode::Ldc(value) | Opcode::LdcW(value) | Opcode::Ldc2W(value) => match value {
                    Loadable::ClassInfo(name) => writing.name(name),
                    Loadable::MethodHandle(handle) => writing.name(&handle.class_name),
                    Loadable::Dynamic(constant) => writing.add_bootstrap(file, constant.attr_index),
                    _ => {}
                },
                Opcode::New(name) => writing.name(name),
                Opcode::Anewarray(of)
                | Opcode::Checkcast(of)
                | Opcode::Instanceof(of)
                | Opcode::Multianewarray(of, _) => match of {
                    ObjectArrayType::BinaryName(name) => writing.name(name),
                    ObjectArrayType::ArrayType(array) => writing.name(&array.to_string()),
                },
                Opcode::Getfield(member)
                | Opcode::Putfield(member)
                | Opcode::Getstatic(member)
                | Opcode::Putstatic(member)
                | Opcode::Invokeinterface(member, _)
                | Opcode::Invokespecial(member)
                | Opcode::Invokestatic(member)
                | Opcode::Invokevirtual(member) => writing.name(&member.class_name),
                _ => {}
            }
            writing.add(operation);
        }
        // The message of a `NullPointerException` has these names.
        for attribute in &code.attributes {
            if let AttributeData::LocalVariableTable(variables) = &attribute.data {
                variables.iter().for_each(|variable| writing.add(&variable.name));
            }
        }
        let lines = code.attributes.iter().flat_map(|it| match &it.data {
            AttributeData::LineNumberTable(lines) => &lines[..],
            _ => &[],
        });
        let lines = lines.map(|it| it.line_number.into()).collect();
        Self { code: writing.finish(), lines, is_static: false, fields: fields::used_by(operations) }
    }
}

/// A [`Part`] that is being read.
#[derive(Default)]
struct Writing {
    text: String,
    uses: BTreeSet<String>,
}

impl Writing {
    fn add(&mut self, value: &impl Debug) {
        let _ = write!(self.text, "{value:?};");
    }

    /// `name` is that of a class, or the descriptor of an array.
    fn name(&mut self, name: &str) {
        if name.starts_with('[') {
            self.add_types(name);
        } else if !name.starts_with("java/") && !self.uses.contains(name) {
            self.uses.insert(name.to_owned());
        }
    }

    /// Adds a descriptor or a signature, with the classes that it names.
    fn add_types(&mut self, text: &str) {
        self.add(&text);
        let types = text.split([';', '<', '>', '(', ')', ':']).filter_map(|it| Some(it.split_once('L')?.1));
        types.for_each(|name| self.name(name.trim_start_matches('[')));
    }

    /// Adds those that reflection can see.
    fn add_attributes(&mut self, attributes: &[AttributeInfo<'_>]) {
        for attribute in attributes {
            match &attribute.data {
                AttributeData::RuntimeVisibleAnnotations(all) => all.iter().for_each(|it| self.add_annotation(it)),
                AttributeData::RuntimeVisibleParameterAnnotations(all) => {
                    all.iter().flat_map(|it| &it.annotations).for_each(|it| self.add_annotation(it));
                }
                AttributeData::RuntimeVisibleTypeAnnotations(all) => {
                    all.iter().for_each(|it| self.add_annotation(&it.annotation));
                }
                AttributeData::AnnotationDefault(value) => self.add_value(value),
                AttributeData::Signature(signature) => self.add_types(signature),
                AttributeData::ConstantValue(_)
                | AttributeData::EnclosingMethod { .. }
                | AttributeData::Exceptions(_)
                | AttributeData::MethodParameters(_)
                | AttributeData::PermittedSubclasses(_)
                | AttributeData::Record(_) => {}
                _ => continue,
            }
            self.add(&attribute.data);
        }
    }

    fn add_annotation(&mut self, annotation: &Annotation<'_>) {
        self.add_types(&annotation.type_descriptor.to_string());
        annotation.elements.iter().for_each(|element| self.add_value(&element.value));
    }

    fn add_value(&mut self, value: &AnnotationElementValue<'_>) {
        match value {
            AnnotationElementValue::EnumConstant { type_name, .. } => self.add_types(&type_name.to_string()),
            AnnotationElementValue::ClassLiteral { class_name } => self.add_types(class_name),
            AnnotationElementValue::AnnotationValue(annotation) => self.add_annotation(annotation),
            AnnotationElementValue::ArrayValue(values) => values.iter().for_each(|it| self.add_value(it)),
            _ => {}
        }
    }

    /// Adds what makes a lambda, a joined string or a switch over patterns.
    fn add_bootstrap(&mut self, file: &ClassFile<'_>, number: u16) {
        for attribute in &file.attributes {
            let AttributeData::BootstrapMethods(all) = &attribute.data else { continue };
            let Some(bootstrap) = all.get(usize::from(number)) else { continue };
            self.add(bootstrap);
            for argument in &bootstrap.arguments {
                match argument {
                    BootstrapArgument::ClassInfo(name) => self.name(name),
                    BootstrapArgument::MethodHandle(handle) => self.name(&handle.class_name),
                    _ => {}
                }
            }
        }
    }

    fn finish(self) -> Part {
        Part { hash: hash_of(&self.text), uses: self.uses }
    }
}
