import com.sun.net.httpserver.HttpServer;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.threads.ThreadPoolExecutor;

/**
 * A checkout service on real Tomcat whose readiness stays UP while its request pool is full.
 *
 * <pre>
 * APP_PORT      GET /price?sku=X (never calls pricing), POST /checkout (calls pricing), GET /orders (probe's)
 * MGMT_PORT     GET /actuator/health/readiness, /actuator/prometheus, /orders
 *               POST /pricing?delay_ms=12000 (normal: 80), POST /marker?ignore=true
 * PRICING_PORT  the pricing dependency, a second HTTP server in this process
 * Optional: BIND (127.0.0.1), MAX_THREADS (200), READ_TIMEOUT_MS (15000), WORK_DIR
 * </pre>
 */
public class Shop extends HttpServlet {
    static final String BIND = System.getenv().getOrDefault("BIND", "127.0.0.1");
    static final int APP_PORT = number("APP_PORT", null);
    static final int MGMT_PORT = number("MGMT_PORT", null);
    static final int PRICING_PORT = number("PRICING_PORT", null);
    static final int READ_TIMEOUT_MS = number("READ_TIMEOUT_MS", "15000");

    static final AtomicLong delayMs = new AtomicLong(80);
    static final AtomicLong orders = new AtomicLong();
    static final AtomicLong probeOrders = new AtomicLong();
    static final AtomicLong dryRuns = new AtomicLong();
    static volatile boolean ignoresMarker;
    static Connector app;

    public static void main(String[] args) throws Exception {
        startPricing();
        Tomcat tomcat = new Tomcat();
        String dir = System.getenv("WORK_DIR");
        tomcat.setBaseDir(dir != null ? dir : Files.createTempDirectory("shop").toString());
        // Each connector owns its thread pool; that separation is the whole incident.
        app = connector(APP_PORT, number("MAX_THREADS", "200"));
        tomcat.setConnector(app);
        tomcat.getService().addConnector(connector(MGMT_PORT, 10));
        Context context = tomcat.addContext("", null);
        context.setIgnoreAnnotations(true); // Debian's embed jar lacks jakarta.annotation
        Tomcat.addServlet(context, "shop", new Shop());
        context.addServletMappingDecoded("/*", "shop");
        try {
            tomcat.start();
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
        tomcat.getServer().await(); // embedded Tomcat opens no shutdown port
    }

    static int number(String name, String fallback) {
        String value = System.getenv().getOrDefault(name, fallback);
        if (value == null) throw new IllegalArgumentException("set " + name);
        return Integer.parseInt(value);
    }

    static Connector connector(int port, int threads) {
        Connector c = new Connector();
        c.setPort(port);
        c.setProperty("address", BIND);
        c.setProperty("maxThreads", Integer.toString(threads));
        c.setThrowOnFailure(true);
        return c;
    }

    /** Answers from a timer, so pricing itself never runs out of threads. */
    static void startPricing() throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var timer = Executors.newSingleThreadScheduledExecutor();
        HttpServer server = HttpServer.create(new InetSocketAddress(BIND, PRICING_PORT), 1024);
        server.createContext("/", exchange -> timer.schedule(() -> {
            try (exchange) {
                byte[] body = "1999".getBytes(StandardCharsets.UTF_8);
                exchange.sendResponseHeaders(200, body.length);
                exchange.getResponseBody().write(body);
            }
            return null;
        }, delayMs.get(), TimeUnit.MILLISECONDS));
        server.start();
    }

    @Override
    protected void service(HttpServletRequest req, HttpServletResponse res) throws IOException {
        String side = req.getLocalPort() == MGMT_PORT ? "mgmt " : "app ";
        switch (side + req.getMethod() + " " + req.getRequestURI()) {
            case "app GET /price" -> price(req, res);
            case "app POST /checkout" -> checkout(req, res);
            case "app GET /orders" -> json(res, 200, "{\"probe_orders\":" + probeOrders + "}");
            case "mgmt GET /actuator/health/readiness" ->
                send(res, 200, "application/vnd.spring-boot.actuator.v3+json", "{\"status\":\"UP\"}");
            case "mgmt GET /actuator/prometheus" -> metrics(res);
            case "mgmt GET /orders" -> json(res, 200,
                "{\"orders\":" + orders + ",\"probe_orders\":" + probeOrders + ",\"dry_runs\":" + dryRuns + "}");
            case "mgmt POST /pricing" -> setDelay(req, res);
            case "mgmt POST /marker" -> {
                ignoresMarker = "true".equals(req.getParameter("ignore"));
                json(res, 200, "{}");
            }
            default -> json(res, 404, "{\"error\":\"not found\"}");
        }
    }

    static void price(HttpServletRequest req, HttpServletResponse res) throws IOException {
        String sku = req.getParameter("sku");
        if (sku == null || !sku.matches("[\\w.-]{1,64}")) json(res, 400, "{\"error\":\"bad sku\"}");
        else json(res, 200, "{\"sku\":\"" + sku + "\",\"price_cents\":1999}");
    }

    static void checkout(HttpServletRequest req, HttpServletResponse res) throws IOException {
        var url = URI.create("http://" + BIND + ":" + PRICING_PORT + "/").toURL();
        var call = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
        call.setConnectTimeout(1000);
        call.setReadTimeout(READ_TIMEOUT_MS);
        String total;
        try (var in = call.getInputStream()) {
            total = new String(in.readAllBytes(), StandardCharsets.UTF_8);
        } catch (IOException e) {
            json(res, 503, "{\"error\":\"pricing unavailable\"}");
            return;
        }
        if (!ignoresMarker && "true".equalsIgnoreCase(req.getHeader("X-Dry-Run"))) {
            dryRuns.incrementAndGet();
            json(res, 200, "{\"dry_run\":true,\"total_cents\":" + total + "}");
        } else {
            if (req.getHeader("X-Synthetic") != null) probeOrders.incrementAndGet();
            json(res, 201, "{\"dry_run\":false,\"order_id\":" + orders.incrementAndGet()
                + ",\"total_cents\":" + total + "}");
        }
    }

    static void setDelay(HttpServletRequest req, HttpServletResponse res) throws IOException {
        String ms = req.getParameter("delay_ms");
        if (ms == null || !ms.matches("\\d{1,6}")) {
            json(res, 400, "{\"error\":\"bad delay_ms\"}");
            return;
        }
        delayMs.set(Long.parseLong(ms));
        json(res, 200, "{\"delay_ms\":" + delayMs + "}");
    }

    static void metrics(HttpServletResponse res) throws IOException {
        var pool = (ThreadPoolExecutor) app.getProtocolHandler().getExecutor();
        send(res, 200, "text/plain;version=0.0.4",
            gauge("tomcat_threads_busy_threads", "Request threads in use.", pool.getActiveCount())
            + gauge("tomcat_threads_config_max_threads", "Request thread limit.", pool.getMaximumPoolSize()));
    }

    static String gauge(String name, String help, double value) {
        return "# HELP " + name + " " + help + "\n# TYPE " + name + " gauge\n"
            + name + "{name=\"http-nio-" + APP_PORT + "\",} " + value + "\n";
    }

    static void json(HttpServletResponse res, int status, String body) throws IOException {
        send(res, status, "application/json", body);
    }

    static void send(HttpServletResponse res, int status, String type, String body) throws IOException {
        res.setStatus(status);
        res.setContentType(type);
        res.getOutputStream().write(body.getBytes(StandardCharsets.UTF_8));
    }
}
