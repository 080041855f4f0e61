# Monitors a Vendure shop through its Shop API: a price, and a checkout up to the payment quote.
#
# Set SHOP_URL, SHOP_EMAIL and SHOP_PASSWORD, and run: probe check --config examples/vendure/probe.yaml
# SHOP_PRODUCT is the slug of a product that is always in stock.
#
# Give each probe a customer account of its own, and another to a probe check that does not share its database.
# An account has one cart. Signing out ends all of its sessions, and a run that loses its session leaves a guest's cart.

safety: {allow_undo: true}

file_defaults:
  base_url: ${SHOP_URL}

services:
  - name: shop
    readiness:
      http: {urls: ["${SHOP_URL}/health"]}   # stays 200 when the database is down

shared_steps:
  - name: look up
    steps:
      - name: look up
        graphql:
          url: /shop-api
          query: "query($slug: String!) { product(slug: $slug) { variants { id priceWithTax } } }"
          variables: {slug: "${SHOP_PRODUCT:-mug}"}
        expect: json.data.product.variants[0].priceWithTax > 0
        capture: {variant: "json.data.product.variants[0].id"}

journeys:
  - name: price
    service: shop
    steps:
      - {use: look up}

  - name: checkout
    service: shop
    steps:
      # Vendure keeps the session in a cookie, which probe sends with the steps that follow.
      - name: sign in
        graphql:
          url: /shop-api
          query: |
            mutation($email: String!, $password: String!) {
              login(username: $email, password: $password) { __typename }
            }
          variables: {email: "${SHOP_EMAIL}", password: "${SHOP_PASSWORD}"}
        read_only: only opens a session
        # A refusal has status 200 and no errors. Without this, the run would go on as a guest.
        expect: json.data.login.__typename == "CurrentUser"

      - {use: look up}

      - name: add to cart
        graphql:
          url: /shop-api
          query: |
            mutation($variant: ID!) {
              addItemToOrder(productVariantId: $variant, quantity: 1) { __typename ... on Order { totalWithTax } }
            }
          variables: {variant: "{{ vars.variant }}"}
        undone_by: empty the cart
        expect:
          - json.data.addItemToOrder.__typename == "Order"
          - json.data.addItemToOrder.totalWithTax > 0

      - name: shipping quote
        graphql: {url: /shop-api, query: "{ eligibleShippingMethods { name priceWithTax } }"}
        expect: size(json.data.eligibleShippingMethods) > 0

      # Stop here. The next step, transitionOrderToState, locks the cart and writes history that cannot be undone.
      - name: payment quote
        graphql: {url: /shop-api, query: "{ eligiblePaymentMethods { name isEligible } }"}
        expect: json.data.eligiblePaymentMethods.exists(method, method.isEligible)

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
