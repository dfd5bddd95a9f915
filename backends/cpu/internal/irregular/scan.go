package irregular

import (
	"math"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/fuse"
)

// A task scans this many lines side by side, where they lie that way.
const scanWidth = 64

// A scanner has the inner loops of a scan. They are written out for each operator, since a call or
// a branch for each element would take longer than the arithmetic.
type scanner[T, Wide number] struct {
	identity Wide
	along    func(to, from []T, at, step int)  // a whole line, which is contiguous in to
	across   func(to, from []T, totals []Wide) // one element of each line
}

func sums[T, Wide number]() scanner[T, Wide] {
	return scanner[T, Wide]{
		along: func(to, from []T, at, step int) {
			var total Wide
			for i := range to {
				total += Wide(from[at])
				to[i], at = T(total), at+step
			}
		},
		across: func(to, from []T, totals []Wide) {
			to, from = to[:len(totals)], from[:len(totals)]
			for i, total := range totals {
				total += Wide(from[i])
				totals[i], to[i] = total, T(total)
			}
		},
	}
}

func products[T, Wide number]() scanner[T, Wide] {
	return scanner[T, Wide]{
		identity: 1,
		along: func(to, from []T, at, step int) {
			total := Wide(1)
			for i := range to {
				total *= Wide(from[at])
				to[i], at = T(total), at+step
			}
		},
		across: func(to, from []T, totals []Wide) {
			to, from = to[:len(totals)], from[:len(totals)]
			for i, total := range totals {
				total *= Wide(from[i])
				totals[i], to[i] = total, T(total)
			}
		},
	}
}

func scan[T, Wide number](s *fuse.Step) Kernel {
	const x, result = 0, 1
	all, _ := sheetsOf(s, s.Node.Shape, -1)
	loops := sums[T, Wide]()
	if s.Node.Op == backends.CumProd {
		loops = products[T, Wide]()
	}
	if all.along.strides[result] == 1 { // the result is row-major, so if not, it is contiguous across
		return all.kernel(math.MaxInt, max(taskLen/all.along.len, 1), func(s sheet, args *Args, _ *Scratch) {
			from, to := kernel.Elements[T](args.Memory[x]), kernel.Elements[T](args.Memory[result])
			for line := range s.across.len {
				at := s.start.plus(line, &s.across.strides)
				loops.along(to[at[result]:][:s.along.len], from, at[x], s.along.strides[x])
			}
		})
	}
	return all.kernel(math.MaxInt, scanWidth*min(max(all.across.len/scanWidth/8, 1), 16), func(s sheet, args *Args, scratch *Scratch) {
		from, to := kernel.Elements[T](args.Memory[x]), kernel.Elements[T](args.Memory[result])
		totals := kernel.Elements[Wide](scratch.totals[:])[:s.across.len]
		for line := range totals {
			totals[line] = loops.identity
		}
		for i, j, left := s.start[x], s.start[result], s.along.len; left > 0; left-- {
			if step := s.across.strides[x]; step == 1 {
				loops.across(to[j:], from[i:], totals)
			} else {
				for line := range totals {
					to[j+line] = from[i+line*step]
				}
				loops.across(to[j:], to[j:], totals)
			}
			i, j = i+s.along.strides[x], j+s.along.strides[result]
		}
	})
}
