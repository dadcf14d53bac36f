//! Finds a GPU through wgpu.

use std::sync::OnceLock;

use burn::tensor::Device;
use burn::tensor::wgpu::wgpu::{Backend, DeviceType};

#[derive(Clone)]
pub(crate) struct Gpu {
    pub device: Device,
    pub name: String,
    /// The size of the largest tensor that it can bind.
    pub max_tensor_bytes: u64,
    pub is_software: bool,
}

/// The best adapter, or why there is none. burn sets wgpu up once a process.
pub(crate) fn find() -> Result<Gpu, String> {
    static FOUND: OnceLock<Result<Gpu, String>> = OnceLock::new();
    let probe = || {
        let (device, setup) = Device::wgpu_options().init_with_setup().map_err(|error| error.to_string())?;
        let (adapter, limits) = (setup.adapter.get_info(), setup.device.limits());
        let api = match adapter.backend {
            Backend::Vulkan => "Vulkan",
            Backend::Metal => "Metal",
            Backend::Dx12 => "DirectX 12",
            // Without a Vulkan driver wgpu settles for OpenGL, which cannot run these kernels.
            other => return Err(format!("{} is only offered through {other:?}", adapter.name)),
        };
        Ok(Gpu {
            device,
            name: format!("{} through {api}", adapter.name),
            max_tensor_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
            is_software: adapter.device_type == DeviceType::Cpu,
        })
    };
    FOUND.get_or_init(probe).clone()
}
