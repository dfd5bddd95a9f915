package irregular

import (
	"math"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/fuse"
)

const maxScanWidth = 256

func scan[T, Wide number](s *fuse.Step) Kernel {
	const x, result = 0, 1
	all, _ := sheetsOf(s, s.Node.Shape, -1)
	wide, product := all.wide(result), s.Node.Op == backends.CumProd
	width := max(taskLen/all.along.len, 1)
	if wide {
		width = maxScanWidth
	}
	var identity Wide
	if product {
		identity = 1
	}
	combine := func(total Wide, v T) Wide {
		if product {
			return total * Wide(v)
		}
		return total + Wide(v)
	}
	return all.kernel(math.MaxInt, width, func(s sheet, args *Args, _ *Scratch) {
		from, to := kernel.Elements[T](args.Memory[x]), kernel.Elements[T](args.Memory[result])
		between, within := s.runs(wide)
		fromStep, toStep := within.strides[x], within.strides[result]
		var totals [maxScanWidth]Wide
		for run := range between.len {
			i, j := s.start[x]+run*between.strides[x], s.start[result]+run*between.strides[result]
			if !wide {
				total := identity
				for range within.len {
					total = combine(total, from[i])
					to[j], i, j = T(total), i+fromStep, j+toStep
				}
				continue
			}
			for line := range totals[:within.len] {
				if run == 0 {
					totals[line] = identity
				}
				totals[line] = combine(totals[line], from[i])
				to[j], i, j = T(totals[line]), i+fromStep, j+toStep
			}
		}
	})
}
