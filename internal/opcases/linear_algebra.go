package opcases

import (
	"fmt"

	"github.com/tapir/tapir/ops"
)

func init() {
	einsum := func(equation string, inputs ...Input) Case {
		return row("Einsum/"+equation, func(x []T) T { return ops.Einsum(equation, x...) },
			fmt.Sprintf("torch.einsum(%q, *x)", equation), inputs...)
	}
	group("einsum",
		timed("Einsum", func(x []T) T { return ops.Einsum("bij,bkj->bik", x...) }, "torch.einsum('bij,bkj->bik', *x)",
			func(n int) in { s := side(n, 3); return in{normal(s, s, s), normal(s, s, s)} }),
		einsum("ij,jk", normal(2, 3), normal(3, 4)),
		einsum("ba", normal(2, 3)),
		einsum("aB, C", normal(2, 3), normal(4)),
		einsum("ii", normal(3, 3)),
		einsum("iji->ij", normal(3, 2, 3)),
		einsum("iii,i->i", normal(3, 3, 3), normal(3)),
		einsum("ij,kl->ik", normal(2, 3), normal(2, 2)),
		einsum("...ij,...jk", normal(2, 1, 2, 3), normal(3, 3, 2)),
		einsum("i...j,j->...i", normal(2, 3, 2, 2), normal(2)),
		einsum("...i->", normal(2, 3)),
		einsum("ij,ij->i", normal(3, 1), normal(1, 4)),
		einsum("bi,oij,bj->bo", normal(2, 3), normal(2, 3, 4), normal(2, 4)),
		einsum("ab,cd,bc,da->", normal(2, 3), normal(4, 2), normal(3, 4), normal(2, 2)),
		einsum(",i->i", normal(), normal(3)),
		einsum("->", normal()),
		einsum("ik,kj->ij", normal(2, 0), normal(0, 3)),
		einsum("jj->j", normal(0, 0)),
		einsum("ij,j->i", integers(-9, 9)(2, 3), integers(-9, 9)(3)),
	)

	gemm := func(beta float64) func(a, b, c T) T { return func(a, b, c T) T { return ops.Gemm(0.5, a, b, beta, c) } }
	group("blas",
		timed("Dot", ops.Dot, "x[0].dot(x[1])", vectors(normal, normal)),
		row("Dot/empty", ops.Dot, "x[0].dot(x[1])", normal(0), normal(0)),
		timed("Axpy", func(x, y T) T { return ops.Axpy(0.3, x, y) }, "x[1].add(x[0], alpha=0.3)", vectors(normal, normal)),
		timed("Scal", func(x T) T { return ops.Scal(0.3, x) }, "0.3 * x[0]", vectors(normal)),
		timed("Nrm2", ops.Nrm2, "x[0].norm()", vectors(normal)),
		row("Nrm2/zero", ops.Nrm2, "x[0].norm()", literal(0, 0)).kink(),
		row("Nrm2/empty", ops.Nrm2, "x[0].norm()", normal(0)),
		row("Nrm2/huge", ops.Nrm2, "x[0].double().norm().to(x[0].dtype)", literal(3e30, -4e30)).kink().noHalf(),
		timed("Asum", ops.Asum, "x[0].norm(1)", vectors(distinct)),
		timed("Iamax", ops.Iamax, "x[0].abs().argmax()", vectors(distinct)).noHalf(),
		timed("Iamin", ops.Iamin, "x[0].abs().argmin()", vectors(distinct)).noHalf(),
		row("Iamin/ties", ops.Iamin, "x[0].abs().argmin()", literal(3, -1, 1, 2).shaped(2, 2)),
		timed("Gemv", func(a, x, y T) T { return ops.Gemv(0.5, a, x, 2, y) }, "x[2].addmv(x[0], x[1], alpha=0.5, beta=2)",
			func(n int) in { s := side(n, 2); return in{normal(s, s), normal(s), normal(s)} }),
		timed("Gemm", gemm(2), "x[2].addmm(x[0], x[1], alpha=0.5, beta=2)",
			func(n int) in { s := min(side(n, 2), 1024); return in{normal(n/s, s), normal(s, s), normal(n/s, s)} }),
		row("Gemm/transposed", func(a, b, c T) T { return gemm(2)(ops.Transpose(a, 1, 2), ops.Transpose(b, 1, 2), c) },
			"x[2].baddbmm(x[0].mT, x[1].mT, alpha=0.5, beta=2)", normal(2, 3, 2), normal(2, 4, 3), normal(4)),
		row("Gemm/zero beta", gemm(0), "x[2].addmm(x[0], x[1], alpha=0.5, beta=0)",
			normal(2, 3), normal(3, 2), literal(nan, inf).fixed()),
		timed("Dgmm", ops.Dgmm, "x[0][:, None] * x[1]", func(n int) in { s := side(n, 2); return in{normal(s), normal(s, s)} }),
	)
}
