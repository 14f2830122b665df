package cli

import (
	"github.com/loam/loam/internal/backend"
	"github.com/loam/loam/internal/backend/local"
)

// backendKinds lists the backends that Loam has.
func backendKinds() []backend.Kind {
	return []backend.Kind{
		local.Kind(),
	}
}
