//! Compiles every variant of every kernel to CUDA C++ and then to PTX, with no GPU or driver.

use crate::pairwise::{Side, Sum};
use crate::{
    Metric, Optimizer, cube::ROW_UNITS, dropout, gate, gather, loss, messages, n3, pairwise, rank,
    top_k, update,
};
use cubecl::cuda::{CudaCompilationOptions, CudaCompiler, install};
use cubecl::ir::{HardwareProperties, MemoryDeviceProperties};
use cubecl::{Compiler, prelude::*, profile::TimingMethod};
use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};
use std::sync::Arc;

/// What the driver would report for a recent card.
fn properties() -> Arc<DeviceProperties> {
    let hardware = HardwareProperties {
        load_width: 128,
        vector_register_count: None,
        plane_size_min: 32,
        plane_size_max: 32,
        max_bindings: 32,
        max_shared_memory_size: 48 << 10,
        max_cube_count: (i32::MAX as u32, 65_535, 65_535),
        max_units_per_cube: 1024,
        max_cube_dim: (1024, 1024, 64),
        num_streaming_multiprocessors: None,
        num_cpu_cores: None,
        last_level_cache_size: None,
        num_tensor_cores: None,
        min_tensor_cores_dim: None,
        max_vector_size: VectorSize::MAX,
        cube_mma_reserved_shared_memory: 0,
    };
    let memory = MemoryDeviceProperties::new(1 << 30, 512);
    let (features, identity) = Default::default();
    DeviceProperties::new(features, memory, hardware, TimingMethod::System, identity).into()
}

fn compile(kernel: impl CubeKernel) {
    let mut options = CudaCompilationOptions::default();
    options.cpp.supports_features.grid_constants = true;
    let source = CudaCompiler::default().compile(kernel.define(), &options).unwrap().to_string();
    let includes = [install::include_path(), install::cccl_include_path()];
    let options = CompileOptions {
        arch: Some("sm_80"),
        include_paths: includes.map(|path| path.display().to_string()).into(),
        ..Default::default()
    };
    let ptx = compile_ptx_with_opts(source, options).unwrap();
    assert!(ptx.to_src().contains("st.global"), "the kernel writes nothing");
}

/// Compiles a kernel for cubes of `$units`. A scalar argument is `()`.
macro_rules! compile {
    ($kernel:ty, $units:expr, $($argument:expr),+) => {{
        let dim = CubeDim::new_1d($units as u32).into();
        let settings = KernelSettings::new(dim, ExecutionMode::Checked, AddressType::U32);
        compile(<$kernel>::new(settings, properties(), Arc::default(), $($argument),+))
    }};
}

fn buffer() -> BufferCompilationArg {
    BufferCompilationArg { inplace: None }
}

fn t() -> TensorCompilationArg {
    TensorCompilationArg { meta: TensorMetaCompilationArg { len: (), rank: () }, buffer: buffer() }
}

#[test]
#[ignore = "needs NVRTC and the CUDA headers"]
fn every_kernel_compiles() {
    use loss::cube::{Kind, loss_and_slopes::LossAndSlopes};
    use pairwise::cube::{UNITS, sum_slopes::SumSlopes, sum_terms::SumTerms};
    use update::cube::update_rows::UpdateRows;

    for metric in Metric::ALL {
        compile!(SumTerms, UNITS, t(), t(), t(), t(), metric, Sum::Score);
        if metric.is_projected() {
            compile!(SumTerms, UNITS, t(), t(), t(), t(), metric, Sum::ShiftSlope);
        }
        for side in [Side::Queries, Side::Candidates] {
            compile!(SumSlopes, UNITS, t(), t(), t(), t(), t(), metric, side);
        }
    }
    for kind in [Kind::LogSigmoid, Kind::Margin, Kind::SampledSoftmax, Kind::OneVsAll] {
        compile!(LossAndSlopes, ROW_UNITS, t(), t(), t(), t(), t(), (), (), kind);
    }
    for optimizer in [Optimizer::Adagrad, Optimizer::RowAdagrad, Optimizer::Adam] {
        compile!(UpdateRows, ROW_UNITS, t(), buffer(), t(), (), optimizer);
    }
    {
        use messages::{Term::*, cube::reduce_edges::ReduceEdges};
        for term in [
            Sum,
            Max,
            Scaled,
            Weighted,
            Product,
            Affine,
            ScaledDifference,
            Exp,
            Rectified,
            Gated,
            Matching,
        ] {
            let ids = buffer;
            compile!(ReduceEdges, ROW_UNITS, ids(), t(), ids(), t(), ids(), t(), ids(), t(), term);
        }
    }
    compile!(messages::cube::edge_dots::EdgeDots, ROW_UNITS, t(), buffer(), t(), buffer(), t(), ());
    for is_complex in [false, true] {
        compile!(n3::cube::sums::Sums, ROW_UNITS, t(), t(), is_complex);
        compile!(n3::cube::slopes::Slopes, ROW_UNITS, t(), t(), t(), is_complex);
    }
    for blends in [false, true] {
        compile!(gate::cube::forward::Forward, ROW_UNITS, t(), t(), t(), t(), t(), t(), blends);
        compile!(
            gate::cube::backward::Backward,
            ROW_UNITS,
            t(),
            t(),
            t(),
            t(),
            t(),
            t(),
            t(),
            t(),
            t(),
            blends
        );
    }
    {
        use dropout::{Mode::*, cube::dropout::Dropout};
        for (has_ids, mode) in
            [(false, Plain), (true, Plain), (false, Rectified), (true, Rectified), (false, Slope)]
        {
            compile!(
                Dropout,
                ROW_UNITS,
                t(),
                t(),
                buffer(),
                t(),
                (),
                (),
                (),
                (),
                (),
                has_ids,
                mode
            );
        }
    }
    for metric in [Metric::Dot, Metric::L1, Metric::L2] {
        compile!(crate::paired::cube::scores::Scores, ROW_UNITS, t(), t(), t(), metric);
        compile!(crate::paired::cube::slopes::Slopes, ROW_UNITS, t(), t(), t(), t(), t(), metric);
    }
    {
        use crate::gpma::cube::{batch::*, copy, labels::*};
        let b = buffer;
        compile!(locate::Locate, ROW_UNITS, b(), b(), b(), b(), b(), b(), b(), b(), (), ());
        compile!(scan::Scan, ROW_UNITS, b(), b(), (), (), ());
        compile!(choose::Choose, ROW_UNITS, b(), b(), b(), (), ());
        compile!(merge::Merge, ROW_UNITS, b(), b(), b(), b(), b(), b(), b(), b(), (), ());
        compile!(spread::Spread, ROW_UNITS, b(), b(), b(), b(), b(), b(), b(), (), (), (), ());
        compile!(recount::Recount, ROW_UNITS, b(), b(), b(), b(), (), (), ());
        compile!(label::Label, ROW_UNITS, b(), b(), b(), b(), b(), b(), b(), (), (), ());
        compile!(by_label::ByLabel, ROW_UNITS, b(), b(), b(), ());
        compile!(count_up::CountUp, ROW_UNITS, b(), (), ());
        compile!(copy::Copy, ROW_UNITS, b(), b(), (), ());
    }
    compile!(gather::cube::gather_rows::GatherRows, ROW_UNITS, t(), t(), buffer(), t());
    compile!(rank::cube::count_rivals::CountRivals, ROW_UNITS, t(), t(), t(), t(), t(), ());
    compile!(top_k::cube::merge_best::MergeBest, ROW_UNITS, t(), t(), t(), t(), ());
}
