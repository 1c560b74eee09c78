//! Compiles every variant of every kernel to CUDA C++ and then to PTX, with no GPU or driver.

use crate::cube::{self, Matrix, ROW_UNITS};
use crate::pairwise::{Side, Sum};
use crate::{Activation, Criterion, Dtype, Metric, Optimizer, Penalty};
use crate::{
    bias, dropout, gate, gather, loss, messages, normalize, pages, paired, pairwise, penalty,
};
use crate::{combine, rank, residual, select, stack, supervised, top_k, total, update};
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
    ($kernel:ty; $($argument:expr),+) => {
        compile!($kernel, ROW_UNITS; $($argument),+)
    };
    ($kernel:ty, $units:expr; $($argument:expr),+) => {{
        let dim = CubeDim::new_1d($units as u32).into();
        let settings = KernelSettings::new(dim, ExecutionMode::Checked, AddressType::U32);
        compile(<$kernel>::new(settings, properties(), Arc::default(), $($argument),+))
    }};
}

fn buffer() -> BufferCompilationArg {
    BufferCompilationArg { inplace: None }
}

fn matrix<T: CubePrimitive>() -> <Matrix<T> as LaunchArg>::CompilationArg {
    let height = ();
    let width = ();
    let start = ();
    let row_stride = ();
    let column_stride = ();
    cube::MatrixCompilationArg { values: buffer(), height, width, start, row_stride, column_stride }
}

fn matrices<T: CubePrimitive>() -> SequenceCompilationArg<Matrix<T>> {
    [matrix(), matrix()].into_iter().collect()
}

#[test]
#[ignore = "needs NVRTC and the CUDA headers"]
fn the_scores_compile() {
    use pairwise::cube::{Job, OperandCompilationArg, UNITS, Variant, contract::Contract};
    let m = matrix::<f32>;
    let parts = || OperandCompilationArg {
        first: matrix(),
        last: matrix(),
        first_stride: (),
        last_stride: (),
    };
    for metric in Metric::ALL {
        let shift_derivative = metric.is_projected().then_some(Job::Terms(Sum::ShiftDerivative));
        let jobs = [
            Job::Terms(Sum::Score),
            Job::Gradients(Side::Queries),
            Job::Gradients(Side::Candidates),
        ];
        for job in jobs.into_iter().chain(shift_derivative) {
            let small = Variant { metric, job, panels: 1 };
            let large = small.can_be_large().then_some(Variant { panels: 2, ..small });
            for variant in large.into_iter().chain([small]) {
                compile!(Contract, UNITS; parts(), parts(), parts(), m(), (), (), variant);
            }
        }
    }
    for metric in [Metric::Dot, Metric::L1, Metric::L2] {
        compile!(paired::cube::scores::Scores; m(), m(), m(), metric);
        compile!(paired::cube::gradients::Gradients; m(), m(), m(), m(), m(), metric);
    }
    compile!(rank::cube::count_rivals::CountRivals; m(), m(), matrix(), matrix(), matrix(), ());
    compile!(top_k::cube::merge_best::MergeBest; m(), matrix(), matrix(), matrix(), ());
}

#[test]
#[ignore = "needs NVRTC and the CUDA headers"]
fn the_kernels_of_training_compile() {
    use loss::cube::{Kind, loss_and_gradients::LossAndGradients};
    let m = matrix::<f32>;
    for kind in [Kind::LogSigmoid, Kind::Margin, Kind::SampledSoftmax, Kind::OneVsAll] {
        compile!(LossAndGradients; m(), m(), m(), m(), m(), (), (), (), kind);
    }
    for criterion in [Criterion::CrossEntropy, Criterion::Logistic, Criterion::Squared] {
        compile!(supervised::cube::supervised_loss::SupervisedLoss; m(), m(), m(), m(), m(), criterion);
    }
    for flag in [false, true] {
        use dropout::{Mode::*, cube::dropout::Dropout};
        for mode in [Plain, Rectified, Biased, Gradient] {
            compile!(Dropout; m(), m(), buffer(), m(), (), (), (), (), (), flag, mode);
        }
        for penalty in [Penalty::N3, Penalty::ComplexN3, Penalty::L3] {
            compile!(penalty::cube::penalize::Penalize; m(), m(), m(), m(), (), penalty, flag);
        }
    }
    compile!(crate::complex::cube::multiply::Multiply; m(), m(), m(), ());
    compile!(total::cube::sum_columns::SumColumns; matrices(), m());
    compile!(stack::cube::concatenate::Concatenate; matrices(), buffer(), (), (), ());
}

#[test]
#[ignore = "needs NVRTC and the CUDA headers"]
fn the_kernels_of_tables_compile() {
    use pages::cube::{InitialCompilationArg, KeyCompilationArg};
    use update::cube::{StepCompilationArg, Variant, update_rows, update_whole};
    let key = || KeyCompilationArg { low: (), high: () };
    let initial = || InitialCompilationArg { key: key(), mean: (), spread: () };
    let step = || StepCompilationArg { rate: (), epsilon: (), initial: initial(), rounding: key() };
    for dtype in [Dtype::F32, Dtype::F16] {
        compile!(gather::cube::gather_rows::GatherRows; matrices(), buffer(), initial(), matrix(), dtype);
    }
    for optimizer in [Optimizer::Adagrad, Optimizer::RowAdagrad, Optimizer::Adam] {
        for dtype in [Dtype::F32, Dtype::F16] {
            let variant = Variant { optimizer, dtype, decays: false };
            compile!(update_rows::UpdateRows; matrices(), matrices(), buffer(), matrices(), step(), (), (), variant);
        }
        let variant = Variant { optimizer, dtype: Dtype::F32, decays: true };
        let decays = [(); 2].into_iter().collect();
        compile!(update_whole::UpdateWhole; matrices(), matrices(), decays, step(), variant);
    }
    compile!(gather::cube::copy_rows::CopyRows; matrices(), matrices(), buffer(), (), ());
}

#[test]
#[ignore = "needs NVRTC and the CUDA headers"]
fn the_layers_compile() {
    use messages::Term::*;
    use messages::cube::{OperandCompilationArg, edge_dots::EdgeDots, reduce_edges::ReduceEdges};
    let m = matrix::<f32>;
    macro_rules! rows {
        () => {
            OperandCompilationArg { matrix: matrix(), ids: buffer() }
        };
    }
    let one_operand = [Sum, Max, Scaled];
    let two = [Weighted, Product, Exp, Rectified];
    for lanes in [1, 4] {
        for term in [&one_operand[..], &two, &[ScaledDifference, Gated, Matching]].concat() {
            let b_lanes = if term == Weighted { 1 } else { lanes };
            compile!(ReduceEdges; buffer(), rows!(), rows!(), rows!(), matrix(), (), lanes, b_lanes, term);
        }
        compile!(EdgeDots; rows!(), rows!(), m(), (), lanes);
    }
    for blends in [false, true] {
        compile!(gate::cube::forward::Forward; m(), m(), m(), m(), m(), m(), blends);
        compile!(gate::cube::backward::Backward; m(), m(), m(), m(), m(), m(), m(), m(), m(), blends);
    }
    compile!(combine::cube::normalize_rows::NormalizeRows; m(), m(), m(), m());
    compile!(combine::cube::row_gradients::RowGradients; m(), m(), m(), m(), m(), m(), m());
    compile!(bias::cube::fold_rows::FoldRows; m(), m());
    compile!(residual::cube::add_scaled::AddScaled; m(), m(), m(), m());
    compile!(residual::cube::scaled_gradients::ScaledGradients; m(), m(), m(), m(), m());
    compile!(select::cube::select_rows::SelectRows; m(), buffer(), (), matrices(), m());
    compile!(select::cube::return_rows::ReturnRows; m(), buffer(), buffer(), (), matrices(), m());
    use normalize::cube::{combine_pieces, gradient_sums, normalize_gradients, piece_moments};
    compile!(piece_moments::PieceMoments; m(), buffer(), m());
    compile!(combine_pieces::CombinePieces; m(), buffer(), m(), ());
    for activation in [Activation::Identity, Activation::Relu] {
        use normalize::cube::normalize::Normalize;
        compile!(Normalize; m(), m(), m(), m(), m(), m(), buffer(), m(), m(), m(), m(), (), (), (), activation);
        compile!(gradient_sums::GradientSums; m(), m(), m(), m(), buffer(), m(), activation);
        compile!(normalize_gradients::NormalizeGradients; m(), m(), m(), m(), m(), m(), m(), m(), m(), m(), (), (), activation);
    }
}

#[test]
#[ignore = "needs NVRTC and the CUDA headers"]
fn the_gpma_compiles() {
    use crate::gpma::cube::{batch::*, copy, labels::*};
    let b = buffer;
    compile!(locate::Locate; b(), b(), b(), b(), b(), b(), b(), b(), (), ());
    compile!(scan::Scan; b(), b(), (), (), ());
    compile!(choose::Choose; b(), b(), b(), (), ());
    compile!(merge::Merge; b(), b(), b(), b(), b(), b(), b(), b(), (), ());
    compile!(spread::Spread; b(), b(), b(), b(), b(), b(), b(), (), (), (), ());
    compile!(recount::Recount; b(), b(), b(), b(), (), (), ());
    compile!(label::Label; b(), b(), b(), b(), b(), b(), b(), (), (), ());
    compile!(by_label::ByLabel; b(), b(), b(), ());
    compile!(count_up::CountUp; b(), (), ());
    compile!(copy::Copy; b(), b(), (), ());
}
