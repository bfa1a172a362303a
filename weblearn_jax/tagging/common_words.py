"""Things that photos commonly show.

A text vector is measured against these words' vectors, so that a small vocabulary behaves as a
large one does. They are also the vocabulary of a zero-shot model of photos with no captions.
"""

_BY_THEME = """
    person, man, woman, child, baby, boy, girl, family, crowd, couple, face, hand, portrait, selfie
    dog, cat, horse, cow, sheep, goat, pig, rabbit, deer, bear, fox, lion, tiger, elephant, monkey
    giraffe, zebra, squirrel, bird, duck, chicken, owl, eagle, seagull, penguin, fish, dolphin
    turtle, snake, lizard, frog, insect, butterfly, bee, spider, animal
    tree, flower, rose, grass, leaf, plant, cactus, mushroom, forest, field, garden, park, farm
    mountain, hill, valley, cliff, rock, cave, desert, sand, beach, sea, wave, island, lake, river
    waterfall, water, ice, snow, rain, fog, sky, cloud, sun, sunset, moon, night, rainbow, fire
    city, street, road, bridge, building, house, skyscraper, tower, castle, church, temple, ruins
    village, market, shop, restaurant, office, factory, stadium, harbor, airport, station, museum
    room, kitchen, bedroom, bathroom, classroom, window, door, wall, stairs, roof, fence, fountain
    statue, swimming pool, playground, tent
    car, bus, truck, train, bicycle, motorcycle, boat, ship, airplane, helicopter, tractor
    food, fruit, vegetable, apple, banana, bread, cake, pizza, sandwich, salad, soup, meat, cheese
    egg, pasta, ice cream, chocolate, coffee, tea, wine, beer, bottle, cup, plate
    table, chair, sofa, bed, lamp, mirror, clock, candle, book, box, bag, umbrella, toy, balloon
    computer, phone, camera, television, keyboard, tool, machine, money, sign, flag, map, document
    guitar, piano, drum, hat, glasses, dress, shirt, jacket, shoe, uniform, costume, jewelry
    ball, football, basketball, tennis, skiing, surfing, swimming, running, climbing, dancing
    cycling, hiking, fishing, cooking, eating, reading, sleeping, jumping
    wedding, party, concert, parade, fireworks, christmas, meeting
    painting, drawing, cartoon, graffiti, poster, screenshot, logo, diagram, pattern, shadow
"""

COMMON_WORDS = tuple(word.strip() for word in _BY_THEME.strip().replace("\n", ",").split(","))
