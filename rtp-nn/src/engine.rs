//! The device that a model runs on, and how work gets to it and back.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

use burn::tensor::{DType, Tensor, TensorData};
use rtp_core::{Cancel, Device, Error, ModelFault, Result};

use crate::memory::{self, megabytes};

/// A device that is ready to compute.
#[derive(Clone)]
pub struct Engine {
    device: burn::tensor::Device,
    /// `None` for the CPU.
    gpu: Option<String>,
    max_tensor_bytes: u64,
    is_int8: bool,
}

impl Engine {
    /// Picks the device.
    pub fn new(choice: Device) -> Result<Self> {
        match choice {
            Device::Cpu => Ok(Self::cpu()),
            Device::Gpu => Self::gpu(std::env::var_os("RTP_SOFTWARE_GPU").is_some_and(|value| value == "1"))
                .map_err(|why| Error::model(ModelFault::Device, format!("no GPU: {why}; or use `--device cpu`"))),
            _ => Ok(Self::gpu(false).unwrap_or_else(|_| Self::cpu())),
        }
    }

    /// The CPU, with weights and their inputs rounded to 8 bits.
    pub fn int8(choice: Device) -> Result<Self> {
        if choice == Device::Gpu {
            return Err(Error::model(
                ModelFault::Device,
                "`:int8` is for the CPU; leave it out, or use `--device cpu`",
            ));
        }
        Ok(Self { is_int8: true, ..Self::cpu() })
    }

    fn cpu() -> Self {
        Self { device: burn::tensor::Device::flex(), gpu: None, max_tensor_bytes: u64::MAX, is_int8: false }
    }

    #[cfg(feature = "wgpu")]
    fn gpu(takes_software: bool) -> Result<Self, String> {
        let gpu = crate::gpu::find().map_err(|why| format!("{why}. Install its Vulkan, Metal or DirectX 12 driver"))?;
        if gpu.is_software && !takes_software {
            return Err(format!("{} is software, and slower than the CPU. Set RTP_SOFTWARE_GPU=1 to try it", gpu.name));
        }
        Ok(Self { device: gpu.device, gpu: Some(gpu.name), max_tensor_bytes: gpu.max_tensor_bytes, is_int8: false })
    }

    #[cfg(not(feature = "wgpu"))]
    fn gpu(_: bool) -> Result<Self, String> {
        Err("this build cannot use one. Build with the cargo feature `wgpu`".to_owned())
    }

    /// Whether it is the CPU.
    pub fn is_cpu(&self) -> bool {
        self.gpu.is_none()
    }

    pub(crate) fn is_int8(&self) -> bool {
        self.is_int8
    }

    /// Whether weights that are stored like this stay in 16 bits.
    pub(crate) fn keeps_half(&self, stored: DType) -> bool {
        if self.is_cpu() {
            return stored == DType::BF16;
        }
        matches!(stored, DType::BF16 | DType::F16) && self.device.supports_dtype(DType::F16)
    }

    pub(crate) fn max_tensor_floats(&self) -> usize {
        usize::try_from(self.max_tensor_bytes / 4).unwrap_or(usize::MAX)
    }

    /// Refuses weights that cannot fit. wgpu does not tell a GPU's memory, so there only the upload can.
    pub(crate) fn check_room(&self, model: &str, bytes: u64) -> Result<()> {
        match memory::available().filter(|free| self.is_cpu() && bytes > *free) {
            None => Ok(()),
            Some(free) => Err(Error::model(
                ModelFault::TooLarge,
                format!(
                    "{model} needs {} of memory, and {} are free; use a smaller model",
                    megabytes(bytes),
                    megabytes(free)
                ),
            )),
        }
    }

    pub(crate) fn check_size(&self, floats: usize) -> Result<()> {
        if floats > self.max_tensor_floats() {
            let (size, limit) = (megabytes(floats as u64 * 4), megabytes(self.max_tensor_bytes));
            let message =
                format!("the model has a tensor of {size}, and {self} holds none past {limit}; use `--device cpu`");
            return Err(Error::model(ModelFault::TooLarge, message));
        }
        Ok(())
    }

    /// Puts numbers on the device.
    pub fn tensor<const D: usize>(&self, values: Vec<f32>, shape: [usize; D]) -> Result<Tensor<D>> {
        self.check_size(values.len())?;
        Ok(self.upload(TensorData::new(values, shape)))
    }

    pub(crate) fn upload<const D: usize>(&self, data: TensorData) -> Tensor<D> {
        Tensor::from_data(data, &self.device)
    }

    pub(crate) fn device(&self) -> &burn::tensor::Device {
        &self.device
    }

    /// Takes numbers off the device.
    pub fn read<const D: usize>(&self, tensor: Tensor<D>) -> Result<Vec<f32>> {
        self.download(tensor)?.try_into_vec().map_err(|error| self.failed(&error))
    }

    fn download<const D: usize>(&self, tensor: Tensor<D>) -> Result<TensorData> {
        tensor.try_into_data().map_err(|error| self.failed(&error))
    }

    /// Sends off the steps so far, so that burn fuses none of them with a later one.
    pub(crate) fn stop_fusing(&self) -> Result<()> {
        self.device.flush().map_err(|error| self.failed(&error))
    }

    /// Lets a kernel of ours read a CPU tensor.
    pub(crate) fn on_host<const D: usize, T>(&self, tensor: Tensor<D>, kernel: impl FnOnce(&[f32]) -> T) -> Result<T> {
        Ok(kernel(self.download(tensor)?.as_slice().map_err(|error| self.failed(&error))?))
    }

    /// Runs a kernel of ours on a CPU tensor's own memory.
    pub fn in_place<const D: usize>(&self, tensor: Tensor<D>, kernel: impl FnOnce(&mut [f32])) -> Result<Tensor<D>> {
        let mut data = self.download(tensor)?;
        kernel(data.as_mut_slice().map_err(|error| self.failed(&error))?);
        Ok(self.upload(data))
    }

    fn failed(&self, cause: &dyn fmt::Display) -> Error {
        let cause = cause.to_string();
        let is_full = ["memory", "alloc"].iter().any(|word| cause.to_lowercase().contains(word));
        let fault = if is_full { ModelFault::TooLarge } else { ModelFault::Device };
        let way_out = if self.is_cpu() { "try another model" } else { "use a smaller model, or `--device cpu`" };
        Error::model(fault, format!("{self} failed: {}; {way_out}", cause.lines().next().unwrap_or_default()))
    }

    /// Does `work` to its end. burn reports a lost or full device by panicking, which becomes an error here.
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let whole = || work().and_then(|done| self.device.sync().map(|()| done).map_err(|error| self.failed(&error)));
        catch_unwind(AssertUnwindSafe(whole)).unwrap_or_else(|panic| {
            let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(self.failed(&said.unwrap_or("no cause was given")))
        })
    }

    /// Does `work` for each job, and keeps their order.
    ///
    /// With enough jobs each core takes whole ones, which is faster than sharing every multiplication.
    pub fn run<J: Sync, T: Send>(
        &self,
        jobs: &[J],
        cancel: &Cancel,
        work: impl Fn(&J) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let work = |job| cancel.check().and_then(|()| self.guard(|| work(job)));
        let threads = rayon::current_num_threads().min(jobs.len());
        if !self.is_cpu() || threads < 2 || threads * 2 < rayon::current_num_threads() {
            return jobs.iter().map(work).collect();
        }
        let next = AtomicUsize::new(0);
        let take = || {
            let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            places.map_while(|at| Some(work(jobs.get(at)?).map(|done| (at, done)))).collect::<Result<Vec<_>>>()
        };
        let alone = || rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(Error::other)?.install(take);
        let shares: Result<Vec<_>> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(alone)).collect();
            workers
                .into_iter()
                .map(|worker| worker.join().unwrap_or_else(|_| Err(self.failed(&"a thread died"))))
                .collect()
        });
        let mut done: Vec<_> = shares?.into_iter().flatten().collect();
        done.sort_by_key(|(at, _)| *at);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.gpu.as_deref().unwrap_or("the CPU"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault<T>(result: Result<T>) -> Option<ModelFault> {
        if let Err(Error::Model { fault, .. }) = result { Some(fault) } else { None }
    }

    #[test]
    fn what_does_not_fit_is_an_error() {
        let small = Engine { max_tensor_bytes: 8, ..Engine::new(Device::Cpu).unwrap() };
        assert!(small.tensor(vec![0.0; 2], [2]).is_ok());
        assert_eq!(fault(small.tensor(vec![0.0; 3], [3])), Some(ModelFault::TooLarge));
        assert_eq!(fault::<()>(small.guard(|| panic!("Out of Memory"))), Some(ModelFault::TooLarge));
        assert_eq!(fault::<()>(small.guard(|| panic!("device lost"))), Some(ModelFault::Device));
        if cfg!(target_os = "linux") {
            assert_eq!(fault(small.check_room("giant", 1 << 60)), Some(ModelFault::TooLarge));
        }
    }

    #[test]
    fn jobs_keep_their_order_and_can_be_cancelled() {
        let (engine, cancel, jobs) = (Engine::new(Device::Cpu).unwrap(), Cancel::new(), Vec::from_iter(0..200));
        assert_eq!(engine.run(&jobs, &cancel, |job| Ok(*job)).unwrap(), jobs);
        cancel.cancel();
        assert!(matches!(engine.run(&jobs, &cancel, |job| Ok(*job)), Err(Error::Cancelled)));
    }
}
