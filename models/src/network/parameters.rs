//! A network names the matrices that it needs, and each pass brings their values.
//!
//! Burn's `Param` owns its tensor. These values live in tables that the network cannot see, so a
//! layer keeps only a handle.

/// The description of a matrix that a network needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// Its path in the network, such as `layer0.linear.weight`.
    pub name: String,
    /// `[rows, width]`
    pub shape: [usize; 2],
    /// The middle of the uniform range that its values start in.
    pub mean: f32,
    /// Half the width of that range.
    pub spread: f32,
    /// Whether it has gradients. If not, it is a running statistic, which a training pass replaces.
    pub learns: bool,
}

/// The handle of a [`Parameter`], by which a [`Pass`](super::Pass) gives its values.
#[derive(Clone, Copy, Debug)]
pub struct Param(pub(super) usize);

impl Param {
    /// Its position among the network's parameters.
    pub fn index(self) -> usize {
        self.0
    }
}

/// Declares the parameters of one part of a network, under that part's name.
pub struct Scope<'a> {
    parameters: &'a mut Vec<Parameter>,
    prefix: String,
    /// A factor on the values that its matrices start with.
    gain: f32,
}

impl<'a> Scope<'a> {
    /// The scope of a whole network, which collects into `parameters`.
    pub fn root(parameters: &'a mut Vec<Parameter>) -> Self {
        Self { parameters, prefix: String::new(), gain: 1.0 }
    }

    /// The scope of the part `name`.
    pub fn at(&mut self, name: impl std::fmt::Display) -> Scope<'_> {
        Scope {
            parameters: self.parameters,
            prefix: format!("{}{name}.", self.prefix),
            gain: self.gain,
        }
    }

    /// The same scope, with matrices that start `gain` times as large.
    pub fn with_gain(self, gain: f32) -> Self {
        Self { gain: self.gain * gain, ..self }
    }

    /// Declares a matrix that starts as Glorot and Bengio (2010) advise.
    pub fn matrix(&mut self, name: &str, shape: [usize; 2]) -> Param {
        self.matrices(name, 1, shape)
    }

    /// Declares so many such matrices, one below another.
    pub fn matrices(&mut self, name: &str, count: usize, [rows, width]: [usize; 2]) -> Param {
        let spread = self.gain * (6.0 / (rows + width) as f32).sqrt();
        let shape = [count * rows, width];
        self.declare(Parameter { name: name.into(), shape, mean: 0.0, spread, learns: true })
    }

    /// Declares a matrix whose values start uniform within `spread` of `mean`.
    pub fn uniform(&mut self, name: &str, shape: [usize; 2], mean: f32, spread: f32) -> Param {
        self.declare(Parameter { name: name.into(), shape, mean, spread, learns: true })
    }

    /// Declares a `[1, width]` row whose values start at `start`.
    pub fn row(&mut self, name: &str, width: usize, start: f32) -> Param {
        self.declare(constant_row(name, width, start))
    }

    /// Declares a `[1, width]` running statistic whose values start at `start`.
    pub fn statistic(&mut self, name: &str, width: usize, start: f32) -> Param {
        self.declare(Parameter { learns: false, ..constant_row(name, width, start) })
    }

    fn declare(&mut self, mut parameter: Parameter) -> Param {
        parameter.name.insert_str(0, &self.prefix);
        self.parameters.push(parameter);
        Param(self.parameters.len() - 1)
    }
}

fn constant_row(name: &str, width: usize, start: f32) -> Parameter {
    Parameter { name: name.into(), shape: [1, width], mean: start, spread: 0.0, learns: true }
}
