package state

import (
	"crypto/rand"
	"encoding/hex"

	"github.com/loam/loam/internal/addr"
)

// DeposedPlace returns a free address at which an object can wait for its delete.
func DeposedPlace(at addr.Object, taken func(addr.Object) bool) addr.Object {
	for at.Deposed == "" || taken(at) {
		var key [4]byte
		_, _ = rand.Read(key[:]) // It never fails.
		at.Deposed = hex.EncodeToString(key[:])
	}
	return at
}
