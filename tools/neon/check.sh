#!/usr/bin/env bash
# Builds the kernels for 64-bit Arm, and runs their tests under QEMU. That checks NEON's results, and says nothing of its speed.
# It needs Rust's target aarch64-unknown-linux-gnu, and Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user.
# Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/../.."
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -cpu max -L /usr/aarch64-linux-gnu'
cargo test --locked --package graphburn-kernels --tests --target aarch64-unknown-linux-gnu "$@"
