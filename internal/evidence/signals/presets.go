package signals

// Preset is the signals of a common stack, and where its metrics usually are.
type Preset struct {
	Path    string
	Signals []Signal
}

func named(metric string) Selector { return Selector{Name: metric} }

const resilience4j = "it needs Resilience4j with resilience4j-micrometer"

// Presets are keyed by their names in the config.
var Presets = map[string]Preset{
	"spring-boot": {Path: "/actuator/prometheus", Signals: []Signal{
		{
			Name: "request threads", Role: Threads, Unit: OutOf, By: "name", Above: new(0.95),
			Metric: named("tomcat_threads_busy_threads"), Per: named("tomcat_threads_config_max_threads"),
			Enable: "set server.tomcat.mbeanregistry.enabled=true; virtual threads have no such limit",
		},
		{
			Name: "bulkhead", Role: Bulkhead, Unit: OutOf, By: "name", Split: true, Free: true, Above: new(1.0), Enable: resilience4j,
			Metric: named("resilience4j_bulkhead_available_concurrent_calls"),
			Per:    named("resilience4j_bulkhead_max_allowed_concurrent_calls"),
		},
		{
			Name: "bulkhead queue", Role: Bulkhead, Unit: OutOf, By: "name", Split: true, Above: new(1.0), Enable: resilience4j,
			Metric: named("resilience4j_bulkhead_queue_depth"), Per: named("resilience4j_bulkhead_queue_capacity"),
		},
		{
			Name: "circuit breaker", Role: Breaker, Unit: Open, By: "name", Split: true, Above: new(1.0), Enable: resilience4j,
			Metric: mustSelect(`resilience4j_circuitbreaker_state{state=~"open|forced_open|half_open"}`),
		},
		{
			Name: "database pool", Role: Pool, Unit: Percent, By: "pool", Above: new(0.95),
			Metric: named("hikaricp_connections_active"), Per: named("hikaricp_connections_max"), Enable: "it needs a HikariCP data source",
		},
		{
			Name: "latency", Role: Dependency, Unit: Seconds, By: "client_name", Split: true, Rate: true,
			Metric: named("http_client_requests_seconds_sum"), Per: named("http_client_requests_seconds_count"),
			Enable: "make HTTP clients from the builders that Spring injects",
		},
		{
			Name: "CPU", Role: CPU, Unit: Percent, Above: new(0.9),
			Metric: named("process_cpu_usage"), Enable: "turn on Micrometer's processor metrics",
		},
	}},
	"go": {Path: "/metrics", Signals: []Signal{
		{Name: "goroutines", Role: Goroutines, Unit: Number, Metric: named("go_goroutines"), Enable: "register collectors.NewGoCollector"},
		{
			Name: "file descriptors", Role: Descriptors, Unit: OutOf, Above: new(0.9),
			Metric: named("process_open_fds"), Per: named("process_max_fds"), Enable: "register collectors.NewProcessCollector",
		},
		{
			Name: "database pool", Role: Pool, Unit: Percent, By: "db_name", Above: new(0.95),
			Metric: named("go_sql_in_use_connections"), Per: named("go_sql_max_open_connections"),
			Enable: "register collectors.NewDBStatsCollector, and call SetMaxOpenConns",
		},
		{
			Name: "latency", Role: Dependency, Unit: Seconds, By: "server_address", Split: true, Rate: true,
			Metric: named("http_client_request_duration_seconds_sum"), Per: named("http_client_request_duration_seconds_count"),
			Enable: "wrap HTTP clients with otelhttp",
		},
		{
			Name: "CPU", Role: CPU, Unit: Percent, Rate: true, PerIsGauge: true, InCores: true, Above: new(0.9),
			Metric: named("process_cpu_seconds_total"), Per: named("go_sched_gomaxprocs_threads"),
			Enable: "register the Go and process collectors of client_golang 1.20 or later",
		},
	}},
}
