//! Adam over named parameters, with a state that can be saved and taken up again.

use rtp_core::{Error, ModelFault, Result};
use rtp_nn::burn::optim::{Adam, AdamConfig, AdamState, AdaptiveMomentumState, Optimizer as _};
use rtp_nn::{Engine, Tensor};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

const STEPS: &str = "steps";

/// Numbers under their name in a checkpoint.
pub(super) struct Parameter {
    pub name: String,
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

/// The bytes of a `.safetensors` file.
pub(super) fn to_safetensors(parameters: Vec<Parameter>) -> Result<Vec<u8>> {
    let to_bytes = |values: Vec<f32>| values.into_iter().flat_map(f32::to_le_bytes).collect::<Vec<_>>();
    let parts: Vec<_> = parameters.into_iter().map(|each| (each.name, each.shape, to_bytes(each.values))).collect();
    let views = parts.iter().map(|(name, shape, bytes)| Ok((name, TensorView::new(Dtype::F32, shape.clone(), bytes)?)));
    let views: Result<Vec<_>, safetensors::SafeTensorError> = views.collect();
    views.and_then(|views| safetensors::serialize(views, None)).map_err(|error| Error::other(error.to_string()))
}

/// A parameter on the device, as a matrix, with Adam's two moments of its gradient.
struct Trained {
    name: String,
    shape: Vec<usize>,
    value: Tensor<2>,
    moments: [Tensor<2>; 2],
}

pub(super) struct Optimizer {
    engine: Engine,
    adam: Adam,
    steps: usize,
    trained: Vec<Trained>,
}

impl Optimizer {
    /// Starts from `parameters`, or from the state of them that [`to_bytes`](Self::to_bytes) gave.
    pub fn new(engine: &Engine, parameters: Vec<Parameter>, saved: Option<&[u8]>) -> Result<Self> {
        let damaged = |why: String| {
            let message = format!("the training's checkpoint is damaged ({why}); delete it to start anew");
            Error::model(ModelFault::Damaged, message)
        };
        let saved = saved.map(SafeTensors::deserialize).transpose().map_err(|why| damaged(why.to_string()))?;
        let read = |name: &str, at_first: Vec<f32>| {
            let Some(saved) = &saved else { return Ok(at_first) };
            let bytes = saved.tensor(name).map_err(|why| damaged(why.to_string()))?.data();
            let values: Vec<_> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
            if values.len() == at_first.len() { Ok(values) } else { Err(damaged(format!("`{name}` has another size"))) }
        };
        let trained = parameters.into_iter().map(|Parameter { name, shape, values }| {
            let (size, columns) = (values.len(), shape.last().copied().unwrap_or(1));
            let load = |name: &str, at_first| engine.tensor(read(name, at_first)?, [size / columns, columns]);
            let moment = |number: usize| load(&format!("{name}.moment{number}"), vec![0.0; size]);
            Ok(Trained { value: load(&name, values)?, moments: [moment(0)?, moment(1)?], name, shape })
        });
        Ok(Self {
            engine: engine.clone(),
            adam: AdamConfig::new().with_epsilon(1e-6).build(),
            trained: trained.collect::<Result<_>>()?,
            steps: read(STEPS, vec![0.0])?[0].to_bits() as usize,
        })
    }

    pub fn steps(&self) -> usize {
        self.steps
    }

    /// Moves the parameters down the gradient of `loss`, and returns what that was.
    pub fn step(&mut self, rate: f64, loss: impl FnOnce(&[Tensor<2>]) -> Result<Tensor<1>>) -> Result<f32> {
        let tracked: Vec<_> = self.trained.iter().map(|each| each.value.clone().autodiff().require_grad()).collect();
        let loss = loss(&tracked)?;
        let gradients = loss.backward();
        let loss = self.engine.read(loss)?[0];
        if !loss.is_finite() {
            return Err(Error::other(format!("the loss is {loss} at step {}, so training stopped", self.steps + 1)));
        }
        for (trained, tracked) in self.trained.iter_mut().zip(tracked) {
            let Some(gradient) = tracked.grad(&gradients) else { continue };
            let [first, second] = trained.moments.clone();
            let state = AdamState::new(AdaptiveMomentumState::new(self.steps, first, second));
            let (value, state) = self.adam.step(rate, trained.value.clone(), gradient, Some(state));
            trained.value = value;
            if let Some(AdamState { momentum }) = state {
                trained.moments = [momentum.moment_1, momentum.moment_2];
            }
        }
        self.steps += 1;
        Ok(loss)
    }

    pub fn parameters(&self) -> Result<Vec<Parameter>> {
        self.trained.iter().map(|each| self.download(each.name.clone(), each, &each.value)).collect()
    }

    fn download(&self, name: String, of: &Trained, tensor: &Tensor<2>) -> Result<Parameter> {
        Ok(Parameter { name, shape: of.shape.clone(), values: self.engine.read(tensor.clone())? })
    }

    /// Everything that later steps depend on.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut all = self.parameters()?;
        for each in &self.trained {
            for (number, moment) in each.moments.iter().enumerate() {
                all.push(self.download(format!("{}.moment{number}", each.name), each, moment)?);
            }
        }
        // The count is kept as the bits of a number, since the file has only floats.
        all.push(Parameter { name: STEPS.to_owned(), shape: vec![1], values: vec![f32::from_bits(self.steps as u32)] });
        to_safetensors(all)
    }
}
