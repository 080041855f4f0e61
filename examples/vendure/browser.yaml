# Walks a storefront on Vendure in a browser, through its pay button. The cart is undone, and the payment is never sent.
#
# Set SHOP_URL, SHOP_EMAIL and SHOP_PASSWORD, and run: probe check --config examples/vendure/browser.yaml
# SHOP_PRODUCT is the slug of a product that is always in stock. Give each probe a customer account of its own.
#
# The labels and the operations' names are those of e2e/testdata/vendure/storefront.html, so put in your storefront's.
# probe check lists the operations that it has blocked. Queries need no entry.

safety: {allow_undo: true}

journeys:
  - name: checkout
    service: shop
    base_url: ${SHOP_URL}
    timeout: 30s
    steps:
      - name: open a session
        browser:
          url: /products/${SHOP_PRODUCT:-mug}
          do:
            - fill: {label: Email, value: "${SHOP_EMAIL}"}
            - fill: {label: Password, value: "${SHOP_PASSWORD}"}
            - click: {role: button, name: Sign in}
          requests:
            - name: sign in
              url: /shop-api
              operation: SignIn
              read_only: only opens a session
              # A refusal has status 200 and no errors. Without this, a page could go on as a guest.
              expect: "!has(json.data.login.message)"

      - name: buy
        browser:
          do:
            - click: {role: button, name: Add to cart}
            - see: Order summary
            - select: {label: Shipping, value: Standard}
            - check: {label: I accept the terms}
            - click: {role: button, name: Pay}
          requests:
            - name: add to cart
              url: /shop-api
              operation: AddToCart
              undone_by: empty the cart
              expect: json.data.addItemToOrder.__typename == "Order"
            # Here json is the request, which shows that the page would have paid.
            - name: pay
              url: /shop-api
              operation: Pay
              stop: true
              expect: has(json.variables.shipping) && has(json.variables.payment)
        expect: size(page.errors) == 0

    # These are sent with the browser's session cookie.
    cleanup:
      - name: empty the cart
        graphql:
          url: /shop-api
          query: "mutation { removeAllOrderLines { __typename ... on Order { totalQuantity customer { emailAddress } } } }"
        # Without a session, Vendure makes a new cart for a guest and calls it empty. So the proof asks whose cart it is.
        proof: >-
          json.data.removeAllOrderLines.__typename == "Order" &&
          json.data.removeAllOrderLines.totalQuantity == 0 &&
          json.data.removeAllOrderLines.customer.emailAddress == "${SHOP_EMAIL}"

      - name: sign out
        graphql: {url: /shop-api, query: "mutation { logout { success } }"}
        read_only: only ends the session
