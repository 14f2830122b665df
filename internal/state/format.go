package state

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

const (
	// formatVersion is the format of the state file that Terraform and OpenTofu share.
	formatVersion = 4
	// extrasVersion is the format of what is under the file's "loam" key.
	extrasVersion = 2
	// writerVersion is what Loam gives as terraform_version: the version of the language that it implements.
	writerVersion = "1.17.0"
)

type file struct {
	Version       int                   `json:"version"`
	WriterVersion string                `json:"terraform_version"`
	Serial        uint64                `json:"serial"`
	Lineage       string                `json:"lineage"`
	Outputs       map[string]fileOutput `json:"outputs"`
	Resources     []fileResource        `json:"resources"`
	Checks        []fileCheck           `json:"check_results"`
	Extras        *fileExtras           `json:"loam,omitempty"`
}

// fileExtras is ignored and dropped by Terraform and OpenTofu.
type fileExtras struct {
	Version int        `json:"version"`
	InDoubt []fileCall `json:"in_doubt,omitempty"`
	// Providers holds the objects whose provider configuration differs from
	// that of the others in their resource, which format 4 cannot say.
	Providers []fileProvider `json:"providers,omitempty"`
	Objects   []fileNotes    `json:"objects,omitempty"`
}

type fileNotes struct {
	fileAddr
	Notes
}

type fileAddr struct {
	Instance string `json:"address"`
	Deposed  string `json:"deposed,omitempty"`
}

type fileCall struct {
	fileAddr
	Action    string          `json:"action"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Note      json.RawMessage `json:"note,omitempty"`
	Resumable bool            `json:"resumable,omitempty"`
}

type fileProvider struct {
	fileAddr
	Provider string `json:"provider"`
}

type fileOutput struct {
	Value     json.RawMessage `json:"value"`
	Type      json.RawMessage `json:"type"`
	Sensitive bool            `json:"sensitive,omitempty"`
}

type fileResource struct {
	Module    string       `json:"module,omitempty"`
	Mode      string       `json:"mode"`
	Type      string       `json:"type"`
	Name      string       `json:"name"`
	Provider  string       `json:"provider,omitempty"`
	Instances []fileObject `json:"instances"`
}

type fileObject struct {
	Key     json.RawMessage `json:"index_key,omitempty"`
	Status  string          `json:"status,omitempty"`
	Deposed string          `json:"deposed,omitempty"`
	// Provider takes the place of the resource's where a provider block has for_each.
	Provider            string            `json:"provider,omitempty"`
	SchemaVersion       int64             `json:"schema_version"`
	Attributes          json.RawMessage   `json:"attributes,omitempty"`
	Flat                map[string]string `json:"attributes_flat,omitempty"`
	Sensitive           []json.RawMessage `json:"sensitive_attributes"`
	IdentityVersion     int64             `json:"identity_schema_version,omitempty"`
	Identity            json.RawMessage   `json:"identity,omitempty"`
	Private             []byte            `json:"private,omitempty"`
	Dependencies        borrowedJSON      `json:"dependencies,omitempty"`
	DependsOn           []string          `json:"depends_on,omitempty"`
	CreateBeforeDestroy bool              `json:"create_before_destroy,omitempty"`
	SkipDestroy         bool              `json:"skip_destroy,omitempty"`
	// Notes is for the journal and for saved plans. A state file has them under its "loam" key.
	Notes Notes `json:"loam,omitzero"`
}

// borrowedJSON is a json.RawMessage that points into the input of json.Unmarshal and makes no copy, as dependencies can be
// nearly all of a file. It must not be read with a json.Decoder, which reuses its buffer.
type borrowedJSON []byte

func (b borrowedJSON) MarshalJSON() ([]byte, error) { return b, nil }

func (b *borrowedJSON) UnmarshalJSON(data []byte) error {
	*b = data
	return nil
}

type fileCheck struct {
	Kind      string              `json:"object_kind"`
	Addr      string              `json:"config_addr"`
	Status    CheckStatus         `json:"status"`
	Instances []fileCheckInstance `json:"objects"`
}

type fileCheckInstance struct {
	Addr     string      `json:"object_addr"`
	Status   CheckStatus `json:"status"`
	Failures []string    `json:"failure_messages,omitempty"`
}

type fileStep struct {
	Type  string          `json:"type"`
	Value json.RawMessage `json:"value"`
}

// EncodePath returns a path as state files hold it. The path ends before a key that
// JSON cannot hold, such as an unknown one, and so names the whole collection.
func EncodePath(path cty.Path) json.RawMessage {
	steps := make([]fileStep, 0, len(path))
	for _, step := range path {
		var (
			f   fileStep
			err error
		)
		switch step := step.(type) {
		case cty.GetAttrStep:
			f.Type = "get_attr"
			f.Value, err = json.Marshal(step.Name)
		case cty.IndexStep:
			f.Type = "index"
			f.Value, err = ctyjson.Marshal(step.Key, cty.DynamicPseudoType)
		}
		if err != nil {
			break
		}
		steps = append(steps, f)
	}
	data, _ := json.Marshal(steps) // Each part is valid JSON already.
	return data
}

// DecodePath is the inverse of EncodePath.
func DecodePath(data json.RawMessage) (cty.Path, error) {
	var steps []fileStep
	if err := json.Unmarshal(data, &steps); err != nil {
		return nil, fmt.Errorf("a path is malformed: %w", err)
	}
	path := make(cty.Path, len(steps))
	for i, step := range steps {
		var err error
		switch step.Type {
		case "get_attr":
			var name string
			err = json.Unmarshal(step.Value, &name)
			path[i] = cty.GetAttrStep{Name: name}
		case "index":
			var key cty.Value
			key, err = unmarshalValue(step.Value, cty.DynamicPseudoType)
			if err == nil && key.IsNull() {
				err = errors.New("its key is null")
			}
			path[i] = cty.IndexStep{Key: key}
		default:
			err = fmt.Errorf("it has a step of the unknown type %q", step.Type)
		}
		if err != nil {
			return nil, fmt.Errorf("a path is malformed: %w", err)
		}
	}
	return path, nil
}

// unmarshalValue guards against cty's panic on a collection whose elements differ in type.
func unmarshalValue(data []byte, ty cty.Type) (v cty.Value, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the value does not fit its type")
		}
	}()
	return ctyjson.Unmarshal(data, ty)
}
