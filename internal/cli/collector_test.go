package cli

import "testing"

func TestHeadroom(t *testing.T) {
	for _, c := range []struct{ memory, live, want uint64 }{
		{16000, 4, 64}, {16000, 100, 100}, {16000, 700, 700}, {16000, 900, 500}, {16000, 1200, 400}, {16000, 6000, 2000},
		{512, 4, 32}, {512, 100, 100}, {512, 180, 76}, {512, 300, 100},
	} {
		if got := headroom(c.live<<20, c.memory<<20) >> 20; got != c.want {
			t.Errorf("of %d MiB, %d of live heap get %d, want %d", c.memory, c.live, got, c.want)
		}
	}
}
