# Monitors a Vendure shop through its Shop API.
#
#   SHOP_URL=https://shop.example.com probe check --config examples/vendure/probe.yaml

file_defaults:
  base_url: ${SHOP_URL}

services:
  - name: shop
    readiness:
      http: {urls: ["${SHOP_URL}/health"]}   # stays 200 when the database is down

journeys:
  - name: price
    service: shop
    steps:
      - name: look up
        graphql:
          url: /shop-api
          query: "query($slug: String!) { product(slug: $slug) { variants { priceWithTax } } }"
          variables: {slug: "${SHOP_PRODUCT:-mug}"}
        expect: json.data.product.variants[0].priceWithTax > 0
