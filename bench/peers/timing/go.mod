module github.com/tapir/tapir/bench/peers/timing

go 1.26.0
