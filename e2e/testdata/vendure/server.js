// A Vendure shop with two products. It fills the empty database that it is given, and then listens.
const vendure = require('@vendure/core');
const {populate} = require('@vendure/core/cli');
const bcrypt = require('bcrypt');

const config = {
  apiOptions: {hostname: '127.0.0.1', port: Number(process.env.SHOP_PORT)},
  authOptions: {
    tokenMethod: ['bearer', 'cookie'],
    requireVerification: false,
    // With Vendure's own 12 rounds, signing in would take half of the test's time.
    passwordHashingStrategy: {hash: password => bcrypt.hash(password, 4), check: bcrypt.compare},
    cookieOptions: {secret: 'local-only'},
    superadminCredentials: {identifier: 'admin', password: 'local-only'},
  },
  dbConnectionOptions: {
    type: 'postgres', host: '127.0.0.1', port: Number(process.env.PGPORT), username: 'postgres', database: 'postgres',
    synchronize: true,
  },
  paymentOptions: {paymentMethodHandlers: [vendure.dummyPaymentHandler]},
};
const basics = {
  defaultLanguage: 'en',
  defaultZone: 'Europe',
  countries: [{name: 'Germany', code: 'DE', zone: 'Europe'}],
  taxRates: [{name: 'Standard Tax', percentage: 20}],
  shippingMethods: [{name: 'Standard', price: 500}],
  paymentMethods: [{name: 'Card', handler: {code: 'dummy-payment-handler', arguments: [{name: 'automaticSettle', value: 'false'}]}}],
  collections: [],
};

async function main() {
  // The shop is filled behind another port, so that nobody sees it half done.
  const unseen = {...config, apiOptions: {hostname: '127.0.0.1', port: 0}};
  const filled = await populate(() => vendure.bootstrap(unseen), basics, __dirname + '/products.csv');
  await filled.close();
  await vendure.bootstrap(config);
}

main();
