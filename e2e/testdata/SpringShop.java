import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;
import org.springframework.http.converter.json.MappingJackson2HttpMessageConverter;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.support.GenericWebApplicationContext;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;

/** The rest of the shop whose CheckoutController is in docs/recipes.md. Its argument is a port. */
public class SpringShop {
  public static void main(String[] args) throws Exception {
    // Wired by hand: this Spring cannot scan or proxy the classes of a newer Java.
    var context = new GenericWebApplicationContext();
    var beans = context.getBeanFactory();
    var orders = new Orders();
    beans.registerSingleton("orders", orders);
    beans.registerSingleton("checkout", new CheckoutController(new Pricing(), orders));
    context.refresh();
    var adapter = new RequestMappingHandlerAdapter();
    adapter.setMessageConverters(List.of(new MappingJackson2HttpMessageConverter()));
    beans.registerSingleton("adapter", beans.initializeBean(adapter, "adapter"));
    beans.registerSingleton("mapping", beans.initializeBean(new RequestMappingHandlerMapping(), "mapping"));

    var handler = new ServletContextHandler();
    handler.addServlet(new ServletHolder(new DispatcherServlet(context)), "/");
    var server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    server.setHandler(handler);
    server.start();
  }
}

class Pricing {
  long quote(CheckoutController.Cart cart) {
    return 1999L * cart.quantity();
  }
}

@RestController
class Orders {
  private final List<String> placed = new CopyOnWriteArrayList<>();

  String place(CheckoutController.Cart cart, long total) {
    placed.add(cart.sku() + " " + total);
    return "o-" + placed.size();
  }

  @GetMapping("/orders")
  public List<String> list() {
    return placed;
  }
}
