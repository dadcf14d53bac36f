//! Macros that turn the description of an item into code that compiles only while the item fits it.
//!
//! Generic parameters are written in square brackets, which a macro can match. The lifetime `'a` is always in scope.

/// The type implements these traits.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {
        const _: () = {
            fn require<'a, T: $($bounds)+>() {}
            fn check<'a>() {
                require::<$type>();
            }
        };
    };
}

/// The function can be called with arguments of these types, and returns this type.
macro_rules! function {
    (fn $name:ident $([$($generics:tt)*])? ($($argument:ident: $type:ty),*) $(-> $result:ty)?) => {
        const _: () = {
            fn check<$($($generics)*)?>($($argument: $type),*) $(-> $result)? {
                $name($($argument),*)
            }
        };
    };
}

/// The type has these methods. Each is called from a trait's method with the same name and signature. If the
/// type's own method is gone, that one calls itself, and `deny(unconditional_recursion)` fails the build.
macro_rules! methods {
    ([$($parameter:tt),*] $type:ty $(where [$($bounds:tt)*])? {
        $(fn $name:ident $([$($generics:tt)*])? ($($argument:ident: $argument_type:ty),*) $(-> $result:ty)?;)*
    }) => {
        const _: () = {
            trait Released<$($parameter),*>: Sized {
                $(fn $name<$($($generics)*)?>($($argument: $argument_type),*) $(-> $result)?;)*
            }
            impl<$($parameter),*> Released<$($parameter),*> for $type where $($($bounds)*)? {
                $(fn $name<$($($generics)*)?>($($argument: $argument_type),*) $(-> $result)? {
                    <$type>::$name($($argument),*)
                })*
            }
        };
    };
    ($type:ident $methods:tt) => {
        methods!([] $type $methods);
    };
}

/// A type can implement the trait with just these methods.
macro_rules! implementable {
    ($trait:ident { $(fn $name:ident $arguments:tt $(-> $result:ty)?;)* }) => {
        const _: () = {
            struct Own;
            impl $trait for Own {
                $(fn $name $arguments $(-> $result)? {
                    unreachable!("the type is never made")
                })*
            }
        };
    };
}

/// The struct has these public fields.
macro_rules! fields {
    ($type:ty { $($field:ident: $field_type:ty),* $(,)? }) => {
        const _: () = {
            fn check<'a>(value: $type) {
                $(let _: &$field_type = &value.$field;)*
            }
        };
    };
}

/// The enum has these variants. A variant whose fields end in `..` may gain more.
macro_rules! variants {
    ($type:ty { $($variant:ident $(($($part:ty),*))? $({ $($fields:tt)* })?),* $(,)? }) => {
        const _: () = {
            type This<'a> = $type;
            $(variants!(@one $variant $(($($part),*))? $({ $($fields)* })?);)*
        };
    };
    (@one $variant:ident) => {
        const _: fn() -> This<'static> = || This::$variant;
    };
    (@one $variant:ident ($($part:ty),*)) => {
        const _: () = {
            fn check<'a>() -> fn($($part),*) -> This<'a> {
                This::$variant
            }
        };
    };
    (@one $variant:ident { $($field:ident: $field_type:ty,)* .. }) => {
        const _: () = {
            fn check<'a>(value: This<'a>) -> Option<($($field_type,)*)> {
                if let This::$variant { $($field,)* .. } = value { Some(($($field,)*)) } else { None }
            }
        };
    };
    (@one $variant:ident { $($field:ident: $field_type:ty),* }) => {
        const _: () = {
            fn check<'a>($($field: $field_type),*) -> This<'a> {
                This::$variant { $($field),* }
            }
        };
    };
}
