package optim

import (
	"cmp"
	"math"
)

// Plateau has the settings of [ReduceOnPlateau].
type Plateau struct {
	Factor    float64 // of each reduction, below 1; 0 stands for 0.1
	Patience  int     // how many observations in a row may fail to improve without a reduction
	Threshold float64 // the share of the best metric that an improvement must exceed; 0 stands for 1e-4
	Cooldown  int     // how many observations after a reduction do not count against patience
	Floor     float64 // the least that the reductions may come to, as a factor
	Maximize  bool    // whether a larger metric is better
}

// ReduceOnPlateau lowers the rate whenever the metric given to [Optimizer.Observe] stops improving.
func ReduceOnPlateau(p Plateau) Schedule {
	p.Factor, p.Threshold = cmp.Or(p.Factor, 0.1), cmp.Or(p.Threshold, 1e-4)
	valid := min(p.Factor, p.Threshold, p.Floor) >= 0 && max(p.Factor, p.Threshold, p.Floor) < 1 && min(p.Patience, p.Cooldown) >= 0
	return Schedule{plateau: &p}.require(valid, "ReduceOnPlateau", "a factor, threshold and floor in [0, 1), and no negative count")
}

// A plateau is the state of a [ReduceOnPlateau].
type plateau struct {
	factor, best  float64 // a metric to maximize is negated
	bad, cooldown int
}

// Observe gives a metric, such as an epoch's validation loss, to the optimizer's [ReduceOnPlateau].
// It is an error if there is none. A NaN counts as no improvement.
func (o *Optimizer) Observe(metric float64) error {
	err := refusal("Observe", "the optimizer has no valid ReduceOnPlateau schedule")
	o.eachGroup(func(g *group) {
		for i, s := range g.schedules {
			if s.plateau != nil {
				g.plateaus[i].observe(s.plateau, metric)
				err = nil
			}
		}
	})
	return err
}

func (p *plateau) observe(settings *Plateau, metric float64) {
	if settings.Maximize {
		metric = -metric
	}
	p.bad++
	if metric < p.best*(1-math.Copysign(settings.Threshold, p.best)) {
		p.best, p.bad = metric, 0
	}
	if p.cooldown > 0 {
		p.cooldown, p.bad = p.cooldown-1, 0
	}
	if p.bad > settings.Patience {
		p.factor, p.cooldown, p.bad = max(p.factor*settings.Factor, settings.Floor), settings.Cooldown, 0
	}
}
