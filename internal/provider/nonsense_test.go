package provider

import (
	"net"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/provider/wire"
)

// answering returns a pool whose provider, a fake, gives these bytes for its schema.
func answering(t *testing.T, encoded []byte) *Pool {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		answer := &emptypb.Empty{}
		if method, _ := grpc.MethodFromServerStream(stream); method == wire.MethodsOf(6).Schema {
			answer.ProtoReflect().SetUnknown(encoded)
		}
		return stream.SendMsg(answer)
	}))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	pool := NewPool(Options{Reattach: reattachValue("hashicorp/odd", 6, "tcp", listener.Addr().String())})
	t.Cleanup(pool.Close)
	return pool
}

func TestNonsenseInPlaceOfASchema(t *testing.T) {
	marshal := func(m proto.Message) []byte {
		encoded, err := proto.Marshal(m)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	withType := func(ty string) []byte {
		block := &wire.Block{Attributes: []*wire.Attribute{{Name: "a", Type: []byte(ty)}}}
		return marshal(&wire.SchemaAnswer{Managed: map[string][]byte{"odd_thing": marshal(&wire.Schema{Block: block})}})
	}
	for name, c := range map[string]struct {
		answer []byte
		want   string
	}{
		"no message":     {[]byte("\xff\xff\xff"), "gave no answer"},
		"no schema":      {marshal(&wire.SchemaAnswer{Managed: map[string][]byte{"odd_thing": {0xff}}}), "odd_thing is faulty"},
		"no type":        {withType(`"colour"`), "odd_thing is faulty: a:"},
		"a bad optional": {withType(`["object",{},["b"]]`), "odd_thing is faulty: a:"},
		"a deep type":    {withType(strings.Repeat(`["list",`, 100_000)), "odd_thing is faulty: a:"},
	} {
		_, err := answering(t, c.answer).Schema(t.Context(), addr.ImpliedProvider("odd"))
		if err == nil || !strings.Contains(err.Error(), c.want) || len(err.Error()) > 1000 {
			t.Errorf("%s: got %.1000v", name, err)
		}
	}
}
