package spark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"strings"
	"sync/atomic"
	"time"
	"uuid"

	"github.com/apache/spark-connect-go/spark/sparkerrors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

const (
	connectTimeout = 10 * time.Second
	// keepaliveInterval bounds the time to detect a dead server. gRPC servers disconnect
	// a client that pings more than once in five minutes.
	keepaliveInterval = 6 * time.Minute
)

// client makes the RPCs of one Spark Connect session.
//
// The sessions of spark-connect-go cannot interrupt a job, be released or read
// with a known schema, and its message types are internal. So requests are
// built here in the JSON form of those messages, and responses are read by field name.
type client struct {
	address
	// conn is not shared, so a new session inherits no state from a failed connection.
	conn        *grpc.ClientConn
	isReachable atomic.Bool // whether the last TCP dial succeeded
	id          string
	// serverID makes a restarted server reject the session instead of recreating it with default settings.
	serverID string
}

// message is a Spark Connect message in its JSON form.
type message = map[string]any

func newClient(a address) (c *client, err error) {
	c = &client{address: a, id: uuid.New().String()}
	transport := insecure.NewCredentials()
	if a.useTLS {
		transport = credentials.NewTLS(nil)
	}
	c.conn, err = grpc.NewClient("passthrough:///"+a.hostPort,
		grpc.WithTransportCredentials(transport),
		grpc.WithContextDialer(func(ctx context.Context, hostPort string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", hostPort)
			c.isReachable.Store(err == nil)
			return conn, err
		}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: keepaliveInterval}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)
	return c, err
}

// callMethod sends a request with fields, and passes each response to handleResponse unless that is nil.
func (c *client) callMethod(ctx context.Context, method string, fields message, handleResponse func(response protoreflect.Message) error) error {
	body := message{"session_id": c.id, "user_context": message{"user_id": c.user}, "client_type": "weir"}
	maps.Copy(body, fields)
	requestJSON, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request := newMessage(method + "Request").Interface()
	if err := protojson.Unmarshal(requestJSON, request); err != nil {
		return err
	}
	if c.token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+c.token)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/spark.connect.SparkConnectService/"+method)
	if err == nil {
		err = stream.SendMsg(request)
	}
	for err == nil {
		response := newMessage(method + "Response")
		err = stream.RecvMsg(response.Interface())
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && handleResponse != nil {
			err = handleResponse(response)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return c.wrapWithHint(err)
}

// startSession creates the session on the server, and applies settings.
func (c *client) startSession(ctx context.Context, settings map[string]string) error {
	var pairs []message
	for key, value := range settings {
		pairs = append(pairs, message{"key": key, "value": value})
	}
	return c.callMethod(ctx, "Config", message{"operation": message{"set": message{"pairs": pairs}}}, func(response protoreflect.Message) error {
		c.serverID = getField(response, "server_side_session_id").String()
		return nil
	})
}

// executePlan runs a plan: a relation under "root", or a "command".
func (c *client) executePlan(ctx context.Context, plan message, handleResponse func(response protoreflect.Message) error) error {
	return c.callMethod(ctx, "ExecutePlan", message{"plan": plan, "client_observed_server_side_session_id": c.serverID}, handleResponse)
}

// releaseSession ends the session, which interrupts its jobs and drops its views.
func (c *client) releaseSession() (err error) {
	if c.isReachable.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
		defer cancel()
		err = c.callMethod(ctx, "ReleaseSession", nil, nil)
	}
	closeErr := c.conn.Close()
	return errors.Join(err, closeErr)
}

func newMessage(name string) protoreflect.Message {
	messageType, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("spark.connect." + name))
	if err != nil {
		panic("spark-connect-go has no message " + name)
	}
	return messageType.New()
}

// getField returns the nested field of m at path. An unset field has its zero value.
func getField(m protoreflect.Message, path ...protoreflect.Name) protoreflect.Value {
	value := protoreflect.ValueOfMessage(m)
	for _, name := range path {
		value = value.Message().Get(value.Message().Descriptor().Fields().ByName(name))
	}
	return value
}

// wrapWithHint shortens an RPC error to one line, redacts the token, and appends a hint.
func (c *client) wrapWithHint(err error) error {
	if _, isRPCError := status.FromError(err); !isRPCError && !errors.Is(err, io.EOF) {
		return err
	}
	sparkErr := sparkerrors.FromRPCError(err)
	cause, _, _ := strings.Cut(strings.TrimSpace(sparkErr.Message), "\n")
	if c.token != "" {
		cause = strings.ReplaceAll(cause, c.token, "TOKEN")
	}
	isConnectionError := sparkErr.Code == codes.Unavailable || errors.Is(err, io.EOF)
	switch {
	case sparkErr.Code == codes.Unauthenticated || sparkErr.Code == codes.PermissionDenied:
		return fmt.Errorf("the Spark server at %s denied access (%s): pass a valid token, as spark://%[1]s/;token=TOKEN", c.hostPort, cause)
	case c.serverID != "" && (isConnectionError || strings.HasPrefix(sparkErr.ErrorClass, "INVALID_HANDLE.SESSION")):
		return fmt.Errorf("lost the connection to the Spark server at %s (%s): retry when it is available", c.hostPort, cause)
	case isConnectionError && !c.isReachable.Load():
		_, reason, _ := strings.Cut(cause, "dialing: ")
		return fmt.Errorf("cannot connect to %s (%s): start Spark Connect there, or correct --engine", c.hostPort, strings.Trim(reason, `"`))
	case isConnectionError && c.useTLS:
		return fmt.Errorf("no TLS connection to %s (%s): trust its certificate through SSL_CERT_FILE, or add /;use_ssl=false if it has no TLS", c.hostPort, cause)
	case isConnectionError || c.serverID == "" && sparkErr.Reason == "":
		return fmt.Errorf("%s is not a Spark Connect server: use the Connect server's port (usually %s), not a Spark master's (7077) "+
			"or a web UI's, and add /;use_ssl=true if it is behind TLS", c.hostPort, defaultPort)
	case sparkErr.ErrorClass == "PATH_NOT_FOUND" || strings.HasPrefix(sparkErr.ErrorClass, "FAILED_READ_FILE"):
		return newReadError(cause)
	}
	return fmt.Errorf("on Spark: %s", cause)
}
