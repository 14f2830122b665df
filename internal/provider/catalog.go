package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/provider/wire"
	"github.com/loam/loam/internal/schema"
)

// catalog is the Schema of a plugin. It decodes a type when it is first asked for.
type catalog struct {
	config, meta *schema.Resource
	resources    [4]lazyTable[schema.Resource] // By addr.Mode.
	identities   lazyTable[schema.Identity]
	functions    map[string]*schema.Function
	capabilities Capabilities
}

// lazyTable holds encoded schemas that fetchCatalog has found to be sound.
type lazyTable[T any] struct {
	encoded map[string][]byte
	decode  func([]byte) (*T, error)
	decoded sync.Map // From name to func() *T.
}

func (t *lazyTable[T]) get(name string) *T {
	once, ok := t.decoded.Load(name)
	if !ok {
		encoded, ok := t.encoded[name]
		if !ok {
			return nil
		}
		once, _ = t.decoded.LoadOrStore(name, sync.OnceValue(func() *T {
			decoded, _ := t.decode(encoded) // It has been decoded before.
			return decoded
		}))
	}
	return once.(func() *T)()
}

// fetchCatalog asks a plugin for its schemas, and returns them as an encoded wire.Catalog.
// It tries every type, because Schema has no way to report a faulty one later.
func (c *connection) fetchCatalog(ctx context.Context) ([]byte, error) {
	schemas, err := c.fetchSchemas(ctx)
	if err != nil {
		return nil, err
	}
	var identities wire.IdentitySchemaAnswer
	if err := c.call(ctx, c.methods.IdentitySchema, &wire.Empty{}, &identities); err != nil && status.Code(err) != codes.Unimplemented {
		return nil, errorOf(c.failure(c.methods.IdentitySchema, err))
	}
	if err := errorOf(diagnostics(identities.Diagnostics)); err != nil {
		return nil, err
	}

	if err := checkSchemas(schemas.Managed, schemas.Data, schemas.Ephemeral, actionSchemas(schemas)); err != nil {
		return nil, fmt.Errorf("%w%s", err, c.LastOutput())
	}
	for name, encoded := range identities.Identities {
		if _, err := decodeIdentity(encoded); err != nil {
			return nil, fmt.Errorf("the identity schema of %s is faulty: %w%s", name, err, c.LastOutput())
		}
	}
	schemas.Diagnostics = nil
	schemas.ProtoReflect().SetUnknown(nil)
	return proto.MarshalOptions{Deterministic: true}.Marshal(&wire.Catalog{Schemas: schemas, Identities: identities.Identities})
}

// checkSchemas decodes every schema in some tables, on all cores.
func checkSchemas(tables ...map[string][]byte) error {
	var all errgroup.Group
	all.SetLimit(runtime.GOMAXPROCS(0))
	for _, table := range tables {
		for names := range slices.Chunk(slices.Collect(maps.Keys(table)), 128) {
			all.Go(func() error {
				var d decoder
				for _, name := range names {
					if _, _, err := d.schema(table[name]); err != nil {
						return fmt.Errorf("the schema of %s is faulty: %w", name, err)
					}
				}
				return nil
			})
		}
	}
	return all.Wait()
}

func (c *connection) fetchSchemas(ctx context.Context) (*wire.SchemaAnswer, error) {
	var answer wire.SchemaAnswer
	return &answer, errorOf(c.invoke(ctx, c.methods.Schema, &wire.Empty{}, &answer))
}

func decodeCatalog(encoded []byte) (*catalog, error) {
	var stored wire.Catalog
	if err := proto.Unmarshal(encoded, &stored); err != nil {
		return nil, err
	}
	schemas := stored.Schemas
	if schemas == nil {
		return nil, errors.New("the schema is empty")
	}
	c := &catalog{
		functions: make(map[string]*schema.Function, len(schemas.Functions)),
		capabilities: Capabilities{
			PlanDestroy:       schemas.Capabilities.GetPlanDestroy(),
			SchemaOptional:    schemas.Capabilities.GetSchemaOptional(),
			MoveResourceState: schemas.Capabilities.GetMoveResourceState(),
		},
	}
	for mode, table := range [...]map[string][]byte{addr.Managed: schemas.Managed, addr.Data: schemas.Data, addr.Ephemeral: schemas.Ephemeral, addr.Action: actionSchemas(schemas)} {
		c.resources[mode].encoded, c.resources[mode].decode = table, decodeResource
	}
	c.identities.encoded, c.identities.decode = stored.Identities, decodeIdentity

	var err error
	c.config, err = decodeResource(schemas.Config)
	if err != nil {
		return nil, fmt.Errorf("the schema of the provider block is faulty: %w", err)
	}
	if schemas.Meta != nil {
		c.meta, err = decodeResource(schemas.Meta)
		if err != nil {
			return nil, fmt.Errorf("the schema of provider_meta is faulty: %w", err)
		}
	}
	for name, f := range schemas.Functions {
		c.functions[name], err = decodeFunction(f)
		if err != nil {
			return nil, fmt.Errorf("the signature of the function %s is faulty: %w", name, err)
		}
	}
	return c, nil
}

func (c *catalog) Config() *schema.Resource               { return c.config }
func (c *catalog) Meta() *schema.Resource                 { return c.meta }
func (c *catalog) Functions() map[string]*schema.Function { return c.functions }
func (c *catalog) Capabilities() Capabilities             { return c.capabilities }

func (c *catalog) Identity(typeName string) *schema.Identity { return c.identities.get(typeName) }

func (c *catalog) Resource(mode addr.Mode, typeName string) *schema.Resource {
	return c.resources[mode].get(typeName)
}

func (c *catalog) Types(mode addr.Mode) []string {
	return slices.Sorted(maps.Keys(c.resources[mode].encoded))
}
