//! Variables, structs, blocks and functions.

use naga::Interpolation;

use super::Parser;
use crate::{
    Result,
    ast::{
        Declaration, Declarator, Expression, Form, Function, Item, Lengths, Name, Qualifiers,
        Storage, TypeName,
    },
};

/// Qualifiers that change nothing here.
const HINTS: [&str; 10] = [
    "highp",
    "mediump",
    "lowp",
    "invariant",
    "precise",
    "centroid",
    "coherent",
    "volatile",
    "restrict",
    "writeonly",
];

impl Parser<'_> {
    pub(super) fn item(&mut self) -> Result<Option<Item>> {
        if self.eat(";") || self.skip_precision()? {
            return Ok(None);
        }
        let qualifiers = self.qualifiers()?;
        if self.eat(";") {
            return Ok(Some(Item::Defaults(qualifiers)));
        }
        // Such as `invariant gl_Position;`.
        if self.text(0).starts_with("gl_") && self.text(1) == ";" {
            self.at += 2;
            return Ok(None);
        }
        let is_block = qualifiers.storage != Storage::Plain && self.text(1) == "{";
        let is_block = is_block && self.text(0) != "struct";
        let ty = self.type_name(is_block)?;
        Ok(Some(match self.text(1) {
            "(" if self.is_word(0) => Item::Function(self.function(ty)?),
            _ => Item::Declaration(Declaration { is_block, ..self.declarators(qualifiers, ty)? }),
        }))
    }

    pub(super) fn skip_precision(&mut self) -> Result<bool> {
        let found = self.eat("precision");
        if found {
            self.word("a precision")?;
            self.word("a type")?;
            self.expect(";")?;
        }
        Ok(found)
    }

    /// Two words in a row start a declaration, and nothing else.
    pub(super) fn at_declaration(&self) -> bool {
        self.is_word(0) && (self.text(0) == "struct" || self.is_word(self.past_type()))
    }

    pub(super) fn declaration(&mut self) -> Result<Declaration> {
        let (qualifiers, ty) = (self.qualifiers()?, self.type_name(false)?);
        self.declarators(qualifiers, ty)
    }

    fn qualifiers(&mut self) -> Result<Qualifiers> {
        let mut found = Qualifiers::default();
        loop {
            match self.text(0) {
                "const" | "readonly" => found.constant = true,
                "in" if found.storage == Storage::Out => found.storage = Storage::InOut,
                "out" if found.storage == Storage::In => found.storage = Storage::InOut,
                "in" | "attribute" => found.storage = Storage::In,
                "out" => found.storage = Storage::Out,
                "inout" => found.storage = Storage::InOut,
                "varying" => found.storage = Storage::Varying,
                "uniform" => found.storage = Storage::Uniform,
                "buffer" => found.storage = Storage::Buffer,
                "shared" => found.storage = Storage::Shared,
                "flat" => found.interpolation = Some(Interpolation::Flat),
                "smooth" => found.interpolation = Some(Interpolation::Perspective),
                "noperspective" => found.interpolation = Some(Interpolation::Linear),
                "layout" => {
                    self.at += 1;
                    self.expect("(")?;
                    found.layout.extend(self.list(")", Self::layout_qualifier)?);
                    continue;
                }
                word if HINTS.contains(&word) => {}
                _ => return Ok(found),
            }
            self.at += 1;
        }
    }

    fn layout_qualifier(&mut self) -> Result<(Name, Option<Expression>)> {
        let name = self.word("a layout qualifier")?;
        Ok((name, self.eat("=").then(|| self.assignment()).transpose()?))
    }

    fn type_name(&mut self, is_block: bool) -> Result<TypeName> {
        let start = self.span();
        let is_struct = self.eat("struct");
        let name = if is_struct && self.text(0) == "{" { "".into() } else { self.word("a type")? };
        let span = self.since(start);
        let members = (is_struct || is_block).then(|| self.nested(Self::members)).transpose()?;
        Ok(TypeName { name, members, lengths: self.lengths()?, span })
    }

    fn members(&mut self) -> Result<Vec<Declaration>> {
        self.expect("{")?;
        let mut members = Vec::new();
        while !self.eat("}") {
            members.push(self.declaration()?);
        }
        Ok(members)
    }

    pub(super) fn lengths(&mut self) -> Result<Lengths> {
        let mut lengths = Lengths::new();
        while self.eat("[") {
            lengths.push((self.text(0) != "]").then(|| self.expression()).transpose()?);
            self.expect("]")?;
        }
        Ok(lengths)
    }

    fn declarators(&mut self, qualifiers: Qualifiers, ty: TypeName) -> Result<Declaration> {
        // WebGL takes `float, x;`, which macros that declare things lean on.
        self.eat(",");
        let declarators = self.list(";", Self::declarator)?;
        Ok(Declaration { qualifiers, ty, is_block: false, declarators })
    }

    fn declarator(&mut self) -> Result<Declarator> {
        let start = self.span();
        let (name, lengths) = (self.word("a name")?, self.lengths()?);
        let initializer = self.eat("=").then(|| self.initializer()).transpose()?;
        Ok(Declarator { name, lengths, initializer, span: self.since(start) })
    }

    fn initializer(&mut self) -> Result<Expression> {
        let start = self.span();
        if !self.eat("{") {
            return self.assignment();
        }
        let items = self.nested(|parser| parser.list("}", Self::initializer))?;
        Ok(Expression { form: Form::List(items), span: self.since(start) })
    }

    fn function(&mut self, result: TypeName) -> Result<Function> {
        let span = self.span();
        let name = self.word("a name")?;
        self.expect("(")?;
        if self.text(1) == ")" {
            self.eat("void");
        }
        let parameters = self.list(")", Self::parameter)?;
        let body = (!self.eat(";")).then(|| self.block()).transpose()?;
        Ok(Function { result, name, parameters, body, span })
    }

    fn parameter(&mut self) -> Result<Declaration> {
        let (qualifiers, ty) = (self.qualifiers()?, self.type_name(false)?);
        let span = self.span();
        let name = if self.is_word(0) { self.word("a name")? } else { "".into() };
        let declarator = Declarator { name, lengths: self.lengths()?, initializer: None, span };
        Ok(Declaration { qualifiers, ty, is_block: false, declarators: vec![declarator] })
    }
}
