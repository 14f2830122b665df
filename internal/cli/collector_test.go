package cli

import "testing"

func TestHeadroom(t *testing.T) {
	for live, want := range map[uint64]uint64{4: 64, 100: 100, 700: 700, 900: 500, 1200: 400, 6000: 2000} {
		if got := headroom(live<<20) >> 20; got != want {
			t.Errorf("%d MiB of live heap get %d MiB, want %d", live, got, want)
		}
	}
}
