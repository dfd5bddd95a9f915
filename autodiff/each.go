package autodiff

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// EachGrad is like [Grad], but calls f with the gradient of xs[i] as soon as that is complete,
// before the rest of the backward pass is recorded. It skips each of xs that y does not depend on.
func EachGrad(y graph.Tensor, xs []graph.Tensor, f func(i int, grad graph.Tensor)) {
	requireLoss(y, xs)
	grads := make([]graph.Tensor, len(xs))
	if len(xs) > 0 {
		w := walks.Get()
		defer w.release()
		from, to := w.start([]graph.Tensor{y}, []graph.Tensor{ops.OnesLike(y)}, xs)
		complete := w.firstUsers(from, to, xs)
		for node := to; node >= min(from, to); node-- {
			if node < to {
				w.visit(w.tape.Node(node))
			}
			for _, i := range complete[node] {
				if grads[i] = w.entry(indexOf(xs[i])).grad; grads[i].Defined() {
					f(i, grads[i])
				}
			}
		}
	}
	requireReached("Grad", y, grads)
}

// firstUsers lists the numbers of xs under the first node in [from, to) that uses each, or else under to.
func (w *walk) firstUsers(from, to int, xs []graph.Tensor) map[int][]int {
	first := make(map[int]int, len(xs))
	for _, x := range xs {
		first[indexOf(x)] = to
	}
	for node := from; node < to; node++ {
		for n, i := w.tape.Node(node), 0; i < n.NumIn(); i++ {
			if first[n.InIndex(i)] == to {
				first[n.InIndex(i)] = node
			}
		}
	}
	users := make(map[int][]int, len(xs))
	for i, x := range xs {
		node := first[indexOf(x)]
		users[node] = append(users[node], i)
	}
	return users
}
