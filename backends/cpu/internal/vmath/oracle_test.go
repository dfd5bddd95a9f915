package vmath_test

import (
	"math"
	"math/big"
)

// Package math is the oracle for float32. In float64 its Exp, Log, Sin, Cos and Pow
// are too coarse in places, so these versions work with many more bits.

const (
	seriesBits    = 128
	reductionBits = 1280
)

func exact(x float64) *big.Float { return big.NewFloat(x).SetPrec(seriesBits) }

func nearest(x *big.Float) float64 {
	f, _ := x.Float64()
	return f
}

func isOrdinary(x float64) bool { return x != 0 && !math.IsNaN(x) && !math.IsInf(x, 0) }

// series sums first and the terms that follow, each the last one times x*p/q.
func series(first, x *big.Float, ratio func(k int64) (p, q int64)) *big.Float {
	sum, term, factor := new(big.Float).Set(first), new(big.Float).Set(first), new(big.Float)
	for k := int64(1); term.Sign() != 0 && sum.MantExp(nil)-term.MantExp(nil) < int(sum.Prec()); k++ {
		p, q := ratio(k)
		term.Mul(term, x).Mul(term, factor.SetInt64(p)).Quo(term, factor.SetInt64(q))
		sum.Add(sum, term)
	}
	return sum
}

func product(x, y *big.Float) *big.Float { return new(big.Float).Mul(x, y) }

func twiceAtanh(s *big.Float) *big.Float {
	return series(product(s, exact(2)), product(s, s), func(k int64) (int64, int64) { return 2*k - 1, 2*k + 1 })
}

var (
	bigLn2    = twiceAtanh(new(big.Float).Quo(exact(1), exact(3)))
	bigHalfPi = series(exact(1).SetPrec(reductionBits), exact(1), func(k int64) (int64, int64) { return k, 2*k + 1 })
)

func bigExp(x *big.Float) float64 {
	n := math.Round(nearest(x) / math.Ln2)
	if math.Abs(n) > 2000 {
		return math.Exp(n)
	}
	r := new(big.Float).Sub(x, product(exact(n), bigLn2))
	y := series(exact(1), r, func(k int64) (int64, int64) { return 1, k })
	return nearest(y.SetMantExp(y, int(n)))
}

func bigLog(x float64) *big.Float {
	m, e := math.Frexp(x)
	if m < 0.75 {
		m, e = 2*m, e-1
	}
	sum := new(big.Float).Add(exact(m), exact(1))
	y := twiceAtanh(sum.Quo(exact(m-1), sum))
	return y.Add(y, product(exact(float64(e)), bigLn2))
}

// bigSin returns sin(x + quarters π/2).
func bigSin(x float64, quarters int64) float64 {
	angle := exact(math.Abs(x)).SetPrec(reductionBits)
	turns := new(big.Float).Quo(angle, bigHalfPi)
	n, _ := turns.Add(turns, exact(0.5)).Int(nil)
	r := angle.Sub(angle, product(new(big.Float).SetInt(n), bigHalfPi)).SetPrec(seriesBits)
	if x < 0 {
		n.Neg(n)
		r.Neg(r)
	}
	n.Add(n, big.NewInt(quarters))
	first, odd := r, int64(n.Bit(0))
	if odd == 1 {
		first = exact(1)
	}
	y := series(first, product(r, r), func(k int64) (int64, int64) { return -1, (2*k - odd) * (2*k + 1 - odd) })
	return nearest(y) * (1 - 2*float64(n.Bit(1)))
}

func preciseExp(x float64) float64 {
	if !isOrdinary(x) {
		return math.Exp(x)
	}
	return bigExp(exact(x))
}

func preciseExpm1(x float64) float64 {
	if x > 50 {
		return preciseExp(x)
	}
	return math.Expm1(x)
}

func preciseLog(x float64) float64 {
	if !isOrdinary(x) || x < 0 {
		return math.Log(x)
	}
	return nearest(bigLog(x))
}

func preciseSin(x float64) float64 {
	if !isOrdinary(x) {
		return math.Sin(x)
	}
	return bigSin(x, 0)
}

func preciseCos(x float64) float64 {
	if !isOrdinary(x) {
		return math.Cos(x)
	}
	return bigSin(x, 1)
}

func precisePow(x, y float64) float64 {
	if !isOrdinary(x) || !isOrdinary(y) || x < 0 && y != math.Floor(y) {
		return math.Pow(x, y)
	}
	magnitude := bigExp(product(exact(y), bigLog(math.Abs(x))))
	if x < 0 && math.Mod(y, 2) != 0 {
		return -magnitude
	}
	return magnitude
}

// signedAtan2 corrects the sign that math.Atan2 loses when y/x underflows.
func signedAtan2(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }
