//! Portable SIMD with operators, over the instruction set that `pulp` finds at run time.
//!
//! Code gets an instruction set only by being inlined into [`vectorized!`], so everything that
//! touches [`Lanes`] is `#[inline(always)]`, closures included.

use pulp::Simd;
use std::mem::MaybeUninit;
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::LazyLock;

/// The best instruction set of this processor, unless the environment rules out AVX-512.
pub static ARCH: LazyLock<pulp::Arch> = LazyLock::new(|| match pulp::Arch::new() {
    #[cfg(target_arch = "x86_64")]
    pulp::Arch::V4(wide) if std::env::var_os("GRAPHBURN_NO_AVX512").is_some() => {
        pulp::Arch::V3(*wide)
    }
    best => best,
});

/// Evaluates `$body` compiled for [`ARCH`].
macro_rules! vectorized {
    (|$simd:ident| $body:expr) => {
        match *$crate::simd::ARCH {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4($simd) => vectorized!(@on $simd, $body),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3($simd) => vectorized!(@on $simd, $body),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon($simd) => vectorized!(@on $simd, $body),
            _ => {
                let $simd = pulp::Scalar::new();
                vectorized!(@on $simd, $body)
            }
        }
    };
    (@on $simd:ident, $body:expr) => {
        pulp::Simd::vectorize($simd, $crate::simd::once(#[inline(always)] || $body))
    };
}

/// Evaluates `$body` with `$name` as a constant, in a copy of its own for each listed value.
macro_rules! with_constant {
    ($value:expr, $name:ident: $type:ty = $(($a:path, $b:path))|+ => $body:expr) => {
        match $value {
            $(($a, $b) => {
                const $name: $type = ($a, $b);
                $body
            })+
            #[allow(unreachable_patterns)]
            other => unreachable!("no kernel for {other:?}"),
        }
    };
}

/// Makes a closure `FnOnce` and nothing more. Any other is called through a shim, which the
/// compiler may leave out of line, and so without the instruction set.
#[inline(always)]
pub fn once<R, F: FnOnce() -> R>(closure: F) -> F {
    closure
}

/// How many floats a vector of this processor holds.
pub fn lane_count() -> usize {
    vectorized!(|simd| lanes_of(simd))
}

/// [`lane_count`] as a constant.
#[inline(always)]
pub fn lanes_of<S: Simd>(_: S) -> usize {
    S::F32_LANES
}

/// One vector of floats.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>(pub S, pub S::f32s);

macro_rules! operator {
    ($trait:ident, $method:ident, $intrinsic:ident) => {
        impl<S: Simd> $trait for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$intrinsic(self.1, other.1))
            }
        }
        impl<S: Simd> $trait<f32> for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(self.all(other))
            }
        }
    };
}
operator!(Add, add, add_f32s);
operator!(Sub, sub, sub_f32s);
operator!(Mul, mul, mul_f32s);
operator!(Div, div, div_f32s);

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0, self.0.neg_f32s(self.1))
    }
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(simd, simd.splat_f32s(value))
    }

    /// `value` in every lane of a vector like this one.
    #[inline(always)]
    pub fn all(self, value: f32) -> Self {
        Self::splat(self.0, value)
    }

    /// The floats from `values[at]` on, with `padding` in the lanes past the end.
    #[inline(always)]
    pub fn load(simd: S, values: &[f32], at: usize, padding: f32) -> Self {
        if let Some(whole) = values.get(at..at + S::F32_LANES) {
            return Self(simd, S::as_simd_f32s(whole).0[0]);
        }
        std::hint::cold_path();
        let rest = values.get(at..).unwrap_or_default();
        let mut lanes = [simd.splat_f32s(padding)];
        bytemuck::cast_slice_mut(&mut lanes)[..rest.len()].copy_from_slice(rest);
        Self(simd, lanes[0])
    }

    /// Writes from `values[at]` on, and drops the lanes past the end.
    #[inline(always)]
    pub fn store(self, values: &mut [f32], at: usize) {
        // SAFETY: `write` leaves only initialised values there.
        self.write(unsafe { &mut *(std::ptr::from_mut(values) as *mut [MaybeUninit<f32>]) }, at);
    }

    /// [`Self::store`] into new memory.
    #[inline(always)]
    pub fn write(self, values: &mut [MaybeUninit<f32>], at: usize) {
        if let Some(whole) = values.get_mut(at..at + S::F32_LANES) {
            whole.write_copy_of_slice(bytemuck::cast_slice(&[self.1]));
        } else if let Some(rest) = values.get_mut(at..) {
            std::hint::cold_path();
            rest.write_copy_of_slice(&bytemuck::cast_slice(&[self.1])[..rest.len()]);
        }
    }

    /// `self * factor + addend`
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.0, self.0.mul_add_e_f32s(self.1, factor.1, addend.1))
    }

    /// `addend - self * factor`
    #[inline(always)]
    pub fn negate_mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.0, self.0.negate_mul_add_e_f32s(self.1, factor.1, addend.1))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, self.0.abs_f32s(self.1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f32s(self.1))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(self.0, self.0.max_f32s(self.1, other.1))
    }

    /// The sign of `self − other`: −1, 0 or 1, for any difference from 2⁻⁶³ up.
    #[inline(always)]
    pub fn sign_above(self, other: Self) -> Self {
        self.twice_sign_above(other) * 0.5
    }

    /// Twice [`Self::sign_above`], in two or three instructions once a loop has hoisted what it does to each operand.
    #[inline(always)]
    pub fn twice_sign_above(self, other: Self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if S::F32_LANES == 8 {
            use bytemuck::cast;
            // Adding 0 rules out a difference of −0, which as an integer is negative.
            let difference = cast((self + 0.0 - other).1);
            // SAFETY: only AVX2 has eight lanes. As integers, the bits of 2 and −2 are each other's negatives.
            let signed =
                unsafe { std::arch::x86_64::_mm256_sign_epi32(cast([2f32; 8]), difference) };
            return Self(self.0, cast(signed));
        }
        const MAGNIFIER: f32 = (1u128 << 64) as f32;
        let floored = (self * MAGNIFIER - other * MAGNIFIER).max(self.all(-2.0));
        Self(self.0, self.0.min_f32s(floored.1, self.all(2.0).1))
    }

    /// `then` where `self <= bound`, and `otherwise` elsewhere, which includes NaN.
    #[inline(always)]
    pub fn at_most(self, bound: f32, then: Self, otherwise: Self) -> Self {
        let mask = self.0.less_than_or_equal_f32s(self.1, self.all(bound).1);
        Self(self.0, self.0.select_f32s(mask, then.1, otherwise.1))
    }

    /// A bit for each lane that is at most `bound`, from the lowest on.
    #[inline(always)]
    pub fn bits_at_most(self, bound: f32) -> u32 {
        #[cfg(target_arch = "x86_64")]
        if S::F32_LANES == 8 {
            use std::arch::x86_64::{_CMP_LE_OQ, _mm256_cmp_ps, _mm256_movemask_ps};
            let [own, bound] = [bytemuck::cast(self.1), bytemuck::cast([bound; 8])];
            // SAFETY: only AVX2 has eight lanes.
            return unsafe { _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_LE_OQ>(own, bound)) } as u32;
        }
        let lanes = [self.1];
        let lanes: &[f32] = bytemuck::cast_slice(&lanes);
        (0..S::F32_LANES).fold(0, |bits, at| bits | u32::from(lanes[at] <= bound) << at)
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.0.reduce_sum_f32s(self.1)
    }

    #[inline(always)]
    pub fn largest(self) -> f32 {
        self.0.reduce_max_f32s(self.1)
    }

    /// The polynomial with these coefficients, highest power first.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = self.all(coefficients[0]);
        for &coefficient in &coefficients[1..] {
            sum = sum.mul_add(self, self.all(coefficient));
        }
        sum
    }

    /// `e^x` for `x <= 0`. It keeps NaN, and flushes tiny results to 0 before they can turn
    /// into subnormal gradients, which some processors handle a hundred times slower.
    #[inline(always)]
    pub fn exp_negative(self) -> Self {
        use std::f32::consts::{LN_2, LOG2_E};
        // Adding 1.5 * 2^23 rounds to an integer n, and leaves n + 127 in the lowest bits.
        const ROUND: f32 = 12_582_912.0 + 127.0;
        const TAYLOR: [f32; 7] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
        let simd = self.0;
        let rounded = self.mul_add(self.all(LOG2_E), self.all(ROUND));
        let rest = (rounded - ROUND).mul_add(self.all(-LN_2), self);
        let bits = simd.transmute_u32s_f32s(rounded.1);
        let power = simd.transmute_f32s_u32s(simd.wrapping_dyn_shl_u32s(bits, simd.splat_u32s(23)));
        self.at_most(-32.0, self.all(0.0), rest.polynomial(TAYLOR) * Self(simd, power))
    }

    /// `ln(1 + x)` for `0 <= x <= 1`, as `2 atanh(x / (2 + x))`.
    #[inline(always)]
    pub fn ln_1p_unit(self) -> Self {
        const SERIES: [f32; 6] = [2.0 / 11.0, 2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0];
        let z = self / (self + 2.0);
        z * (z * z).polynomial(SERIES)
    }
}

/// The offset of each vector that covers `values`.
#[inline(always)]
pub fn offsets<S: Simd>(values: &[f32]) -> impl Iterator<Item = usize> + use<S> {
    (0..values.len()).step_by(S::F32_LANES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_match_the_standard_library() {
        for i in 0..=3000 {
            let x = i as f32 / -100.0;
            let unit = i as f32 / 3000.0;
            let exp = vectorized!(|simd| Lanes::splat(simd, x).exp_negative().largest());
            let ln = vectorized!(|simd| Lanes::splat(simd, unit).ln_1p_unit().largest());
            assert!((exp / x.exp() - 1.0).abs() < 1e-6, "exp({x}) = {exp}");
            assert!((ln - unit.ln_1p()).abs() < 3e-7, "ln_1p({unit}) = {ln}");
        }
        assert!(vectorized!(|simd| Lanes::splat(simd, f32::NAN).exp_negative().sum()).is_nan());
    }

    #[test]
    fn the_sign_of_equal_values_is_0_whatever_their_own_signs() {
        let values = [-3e4, -1e-10, -0.0, 0.0, 1e-10, 1.0, 1.0 + f32::EPSILON];
        for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
            let sign = vectorized!(|simd| Lanes::splat(simd, a)
                .sign_above(Lanes::splat(simd, b))
                .largest());
            assert_eq!(sign, f32::from(a > b) - f32::from(a < b), "{a} {b}");
        }
    }
}
